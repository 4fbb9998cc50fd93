"""The process that runs one job. It has a low priority, and exits when its parent process is gone."""

import os
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any

from annotation.errors import StoreError
from annotation.jobs.runner import finish, recent, status_of
from annotation.projects.project import Project
from annotation.store import Store
from annotation.store.schema import job
from imagine.errors import ImagineError, InputError
from imagine.model.registry import live_folder, make_live
from imagine.progress import listening, throttled

_REPORT_SECONDS = 0.5


def _exit_when_orphaned(project: Project, job_id: int) -> None:
    """Polls, because on Windows a thread that waits on standard input deadlocks the import of numpy."""
    while True:
        with suppress(StoreError, OSError):
            if [(row.id, row.status) for row in recent(project, 1)] != [(job_id, "running")]:
                os._exit(1)
        time.sleep(_REPORT_SECONDS)


def _work(project: Project, kind: str) -> dict[str, Any]:
    from annotation.jobs import candidate, scoring

    if kind in {"quick", "full"}:
        return candidate.retrain(project, full=kind == "full")
    return scoring.suggest(project) if kind == "suggest" else scoring.check_labels(project)


def run(project: Project, job_id: int) -> None:
    def report(stage: str, done: int, total: int) -> None:
        with project.store.write() as db:
            db.execute(job.update().where(job.c.id == job_id).values(stage=stage, share=done / total))

    live = live_folder(project.models_folder)
    try:
        with listening(throttled(report, _REPORT_SECONDS)):
            result = _work(project, status_of(project, job_id).kind)
        unchanged = live_folder(project.models_folder) == live  # an admin may have chosen another version meanwhile
        result["live"] = bool(result.get("better")) and unchanged
        with project.store.write() as db:
            if finish(db, "done", result, job_id) and result["live"]:
                make_live(result["version"], project.models_folder)
    except Exception as error:
        if not (expected := isinstance(error, ImagineError | OSError)):
            traceback.print_exc()
        cause = str(error) if expected else f"{type(error).__name__}: {error}".splitlines()[0]
        with project.store.write() as db:
            finish(db, "failed", {"error": cause, "bad_input": isinstance(error, InputError)}, job_id)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    arguments = (Project(Store(), int(sys.argv[1])), int(sys.argv[2]))
    threading.Thread(target=_exit_when_orphaned, args=arguments, daemon=True).start()
    run(*arguments)
