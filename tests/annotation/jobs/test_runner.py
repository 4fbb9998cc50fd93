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


def statuses(project):
    return [job.status for job in runner.recent(project)]


def test_a_killed_suggestion_job_is_tried_again_with_pauses_and_a_cancelled_one_is_not(sqlite_project):
    def start_and_end(end):
        runner.start_what_is_due(sqlite_project)
        end(process := worker_of(psutil.Process()))
        wait_for(lambda: not process.is_running() and statuses(sqlite_project)[0] != "running")

    add_books(sqlite_project, 2)
    configure(sqlite_project, suggestion_share=1)
    for _ in range(2):
        start_and_end(psutil.Process.kill)
    with sqlite_project.store.write() as db:
        db.execute(schema.job.update().values(created=time.time()))
    runner.start_what_is_due(sqlite_project)
    assert statuses(sqlite_project) == ["failed"] * 2
    with sqlite_project.store.write() as db:
        db.execute(schema.job.update().values(created=time.time() - 61))
    start_and_end(lambda _: runner.cancel(sqlite_project))
    runner.start_what_is_due(sqlite_project)
    assert statuses(sqlite_project) == ["cancelled", "failed", "failed"]


def test_the_worker_leaves_standard_input_alone_and_ends_with_its_parent(sqlite_project):
    """On Windows, a read of standard input in one thread deadlocks numpy's import in another."""
    program = """
import time
from annotation.jobs import runner
from annotation.projects.directory import open_project
runner.start(open_project(), "suggest")
time.sleep(600)
"""
    add_books(sqlite_project, 2000)
    with subprocess.Popen([sys.executable, "-c", program]) as parent:
        try:
            process = worker_of(psutil.Process(parent.pid))
            assert os.readlink(f"/proc/{process.pid}/fd/0") == os.devnull
        finally:
            parent.kill()
    wait_for(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE, 120)
    assert runner.status_of(sqlite_project, 1).status == "failed"


def test_cancel_ends_only_the_job_that_it_names(sqlite_project):
    with sqlite_project.store.write() as db:
        db.execute(
            schema.job.insert(),
            [{"project_id": 1, "kind": "quick", "status": s, "created": 0} for s in ("done", "running")],
        )
    assert [runner.cancel(sqlite_project, job_id) for job_id in (1, 2, 2)] == [False, True, False]


def test_a_crash_in_a_job_is_recorded_with_its_cause(sqlite_project, monkeypatch):
    def crash(*_):
        raise RuntimeError("CUDA out of memory.\nTried to allocate")

    monkeypatch.setattr(worker, "_work", crash)
    with sqlite_project.store.write() as db:
        db.execute(schema.job.insert().values(project_id=1, kind="quick", status="running", created=0))
    worker.run(sqlite_project, 1)
    assert runner.status_of(sqlite_project, 1).result["error"] == "RuntimeError: CUDA out of memory."
