"""Runs one long job at a time, in its own process. The process that starts a job holds a file lock until it ends,
so a job that is marked running while the lock is free has lost its parent process."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, Literal

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import Connection, Row, func, select

from annotation.errors import StoreError, ThrottledError
from annotation.projects.settings import get_value, read_settings, set_value
from annotation.store import Store
from annotation.store.schema import book, job
from imagine.model.registry import live_folder

Kind = Literal["quick", "full", "suggest", "check"]

MIN_TRAINING_BOOKS = 5
_DIED = {"error": "The job stopped before it finished. The live model is unchanged."}


def _lock(store: Store) -> BaseFileLock:
    (store.folder / "checkpoints").mkdir(exist_ok=True)
    return FileLock(store.folder / "checkpoints" / "job.lock", thread_local=False)


def finish(db: Connection, status: str, result: dict[str, Any], job_id: int | None = None) -> bool:
    """End a job that is still running, by default any. Returns whether there was one."""
    running = job.update().where(job.c.status == "running", *([job.c.id == job_id] if job_id else []))
    return bool(db.execute(running.values(status=status, result=result)).rowcount)


def start(store: Store, kind: Kind) -> int:
    lock = _lock(store)
    try:
        lock.acquire(timeout=1)
    except Timeout as error:
        raise ThrottledError("Another job is running. Wait for it, or cancel it.") from error
    try:
        with store.write() as db:
            finish(db, "failed", _DIED)
            job_id = db.execute(
                job.insert().values(kind=kind, status="running", created=time.time()).returning(job.c.id)
            ).scalar_one()
            if kind == "suggest":
                set_value(db, "suggested", _suggestion_inputs(db))
            elif kind != "check":
                set_value(db, "retrained", _labelled(db))
        location = {
            "IMAGINE_HOME": str(store.folder),
            "IMAGINE_DATABASE_URL": store.url.render_as_string(hide_password=False),
        }
        command = [sys.executable, "-P", "-m", "annotation.jobs.worker", str(job_id)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__, env=os.environ | location)
    except BaseException:
        lock.release()
        raise
    threading.Thread(target=_supervise, args=(store, job_id, process, lock), daemon=True).start()
    return job_id


def _supervise(store: Store, job_id: int, process: subprocess.Popen[bytes], lock: BaseFileLock) -> None:
    try:
        with process:
            while process.poll() is None:
                with suppress(StoreError):
                    if status_of(store, job_id).status != "running":  # cancelled, or only slow to exit
                        process.kill()
                time.sleep(0.2)
        with suppress(StoreError), store.write() as db:
            finish(db, "failed", _DIED, job_id)
    finally:
        lock.release()


def status_of(store: Store, job_id: int) -> Row[Any]:
    with store.read() as db:
        return db.execute(select(job).where(job.c.id == job_id)).one()


def recent(store: Store, most: int = 5) -> Sequence[Row[Any]]:
    """The latest jobs, newest first. One that has lost its parent process is marked failed."""
    query = select(job).order_by(job.c.id.desc()).limit(most)
    with store.read() as db:
        jobs = db.execute(query).all()
    if jobs and jobs[0].status == "running":
        with suppress(Timeout), _lock(store).acquire(blocking=False), store.write() as db:
            finish(db, "failed", _DIED)
            return db.execute(query).all()
    return jobs


def cancel(store: Store, job_id: int | None = None) -> bool:
    with store.write() as db:
        return finish(db, "cancelled", {}, job_id)


def start_what_is_due(store: Store) -> None:
    """Retrain after every N newly labelled books, and keep suggestions current, as the settings ask."""
    if any(latest.status == "running" for latest in recent(store, 1)):
        return
    with store.read() as db:
        settings = read_settings(db)
        retrain = settings.retrain_every and (
            _labelled(db) - get_value(db, "retrained", 0) >= settings.retrain_every or _retry_is_due(db, "quick")
        )
        suggest = settings.needs_suggestions and (
            get_value(db, "suggested") != _suggestion_inputs(db) or _retry_is_due(db, "suggest")
        )
    if retrain or suggest:
        with suppress(ThrottledError):
            start(store, "quick" if retrain else "suggest")


def _retry_is_due(db: Connection, kind: Kind) -> bool:
    """A failed job is tried again at once, then 1, 3, 7, ... minutes after each start, unless its input was at fault."""
    jobs = db.execute(select(job).where(job.c.kind == kind).order_by(job.c.id.desc()).limit(10)).all()
    failures = list(takewhile(lambda row: row.status == "failed" and not row.result.get("bad_input"), jobs))
    return bool(failures) and time.time() >= failures[0].created + 60 * (2 ** (len(failures) - 1) - 1)


def _labelled(db: Connection) -> int:
    return db.execute(select(func.count()).where((book.c.answers > 0) | book.c.ruled)).scalar_one()


def _suggestion_inputs(db: Connection) -> list[Any]:
    return [live_folder().name, db.scalar(select(func.max(book.c.id))), read_settings(db).queue_order]
