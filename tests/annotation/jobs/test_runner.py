import os
import subprocess
import sys
import time

import psutil

from annotation.jobs import runner, worker
from annotation.store import schema
from tests.support.server import wait_for
from tests.support.team import add_books, configure


def worker_of(parent):
    return wait_for(lambda: [child for child in parent.children() if "annotation.jobs.worker" in child.cmdline()])[0]


def statuses(store):
    return [job.status for job in runner.recent(store)]


def test_a_killed_suggestion_job_is_tried_again_with_pauses_and_a_cancelled_one_is_not(sqlite_store):
    def start_and_end(end):
        runner.start_what_is_due(sqlite_store)
        end(process := worker_of(psutil.Process()))
        wait_for(lambda: not process.is_running() and statuses(sqlite_store)[0] != "running")

    add_books(sqlite_store, 2)
    configure(sqlite_store, suggestion_share=1)
    for _ in range(2):
        start_and_end(psutil.Process.kill)
    with sqlite_store.write() as db:
        db.execute(schema.job.update().values(created=time.time()))
    runner.start_what_is_due(sqlite_store)
    assert statuses(sqlite_store) == ["failed"] * 2
    with sqlite_store.write() as db:
        db.execute(schema.job.update().values(created=time.time() - 61))
    start_and_end(lambda _: runner.cancel(sqlite_store))
    runner.start_what_is_due(sqlite_store)
    assert statuses(sqlite_store) == ["cancelled", "failed", "failed"]


def test_the_worker_leaves_standard_input_alone_and_ends_with_its_parent(sqlite_store):
    """On Windows, a read of standard input in one thread deadlocks numpy's import in another."""
    program = """
import time
from annotation.jobs import runner
from annotation.store import Store
runner.start(Store(), "suggest")
time.sleep(600)
"""
    add_books(sqlite_store, 2000)
    with subprocess.Popen([sys.executable, "-c", program]) as parent:
        try:
            process = worker_of(psutil.Process(parent.pid))
            assert os.readlink(f"/proc/{process.pid}/fd/0") == os.devnull
        finally:
            parent.kill()
    wait_for(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE, 120)
    assert runner.status_of(sqlite_store, 1).status == "failed"


def test_cancel_ends_only_the_job_that_it_names(sqlite_store):
    with sqlite_store.write() as db:
        db.execute(schema.job.insert(), [{"kind": "quick", "status": s, "created": 0} for s in ("done", "running")])
    assert [runner.cancel(sqlite_store, job_id) for job_id in (1, 2, 2)] == [False, True, False]


def test_a_crash_in_a_job_is_recorded_with_its_cause(sqlite_store, monkeypatch):
    def crash(*_):
        raise RuntimeError("CUDA out of memory.\nTried to allocate")

    monkeypatch.setattr(worker, "_work", crash)
    with sqlite_store.write() as db:
        db.execute(schema.job.insert().values(kind="quick", status="running", created=0))
    worker.run(sqlite_store, 1)
    assert runner.status_of(sqlite_store, 1).result["error"] == "RuntimeError: CUDA out of memory."
