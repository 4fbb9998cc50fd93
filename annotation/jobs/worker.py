"""The process that runs one job. It ends with its starter, and yields the processor to people's requests."""

import os
import sys
import threading
import time
from typing import Any

from annotation.jobs.runner import finish, status_of
from annotation.store import Store
from annotation.store.schema import job
from imagine.errors import ImagineError
from imagine.model.registry import live_folder, make_live
from imagine.progress import listening

_REPORT_SECONDS = 0.5


def _end_with_starter() -> None:
    os.read(0, 1)  # returns only when the starter's end of the pipe closes
    os._exit(1)


def _work(store: Store, kind: str) -> dict[str, Any]:
    from annotation.jobs import candidate, scoring

    if kind in {"quick", "full"}:
        return candidate.retrain(store, full=kind == "full")
    return scoring.suggest(store) if kind == "suggest" else scoring.check_labels(store)


def run(store: Store, job_id: int) -> None:
    reported = 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            with store.write() as db:
                db.execute(job.update().where(job.c.id == job_id).values(stage=stage, share=done / total))

    live = live_folder()
    try:
        with listening(report):
            result = _work(store, status_of(store, job_id).kind)
        result["live"] = (
            bool(result.get("better")) and live_folder() == live
        )  # an admin's choice in the meantime stands
        with store.write() as db:
            if finish(db, "done", result, job_id) and result["live"]:
                make_live(result["version"])
    except (ImagineError, OSError) as error:
        with store.write() as db:
            finish(db, "failed", {"error": str(error)}, job_id)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_end_with_starter, daemon=True).start()
    run(Store(), int(sys.argv[1]))
