"""Runs one long job at a time, of whichever project, in its own process. The process that starts a job holds a file lock until it ends,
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

from annotation.books.catalogue import books_of, tallies
from annotation.errors import NotFoundError, StoreError, ThrottledError
from annotation.projects.node_mappings import OwnScheme, own_scheme
from annotation.projects.project import Project
from annotation.projects.settings import get_value, read_settings, set_value
from annotation.scheme import current_scheme
from annotation.store import Store
from annotation.store.schema import book, book_import, job, revision
from imagine.model.manifest import read_manifest
from imagine.model.registry import live_folder

Kind = Literal["quick", "full", "suggest", "check"]

MIN_TRAINING_BOOKS = 5
NODE_REPORT = "nodes"  # the setting under which the suggestion job keeps what it found of an own scheme's nodes
_OWN_SCHEME_GROWTH = 0.2  # of the labelled books, between retrainings; each one starts from nothing, and is kept
_DIED = {"error": "The job stopped before it finished. The live model is unchanged."}


def _lock(store: Store) -> BaseFileLock:
    (store.folder / "checkpoints").mkdir(exist_ok=True)
    return FileLock(store.folder / "checkpoints" / "job.lock", thread_local=False)


def finish(db: Connection, status: str, result: dict[str, Any], job_id: int | None = None) -> bool:
    """End a job that is still running, by default any. Returns whether there was one."""
    running = job.update().where(job.c.status == "running", *([job.c.id == job_id] if job_id else []))
    return bool(db.execute(running.values(status=status, result=result)).rowcount)


def start(project: Project, kind: Kind) -> int:
    lock = _lock(project.store)
    try:
        lock.acquire(timeout=1)
    except Timeout as error:
        raise ThrottledError("Another job is running. Wait for it, or cancel it.") from error
    try:
        with project.store.write() as db:
            finish(db, "failed", _DIED)
            job_id = db.execute(
                job.insert()
                .values(project_id=project.id, kind=kind, status="running", created=time.time())
                .returning(job.c.id)
            ).scalar_one()
            if kind == "suggest":
                set_value(db, project, "suggested", _suggestion_inputs(db, project))
            elif kind != "check":
                set_value(db, project, "retrained", _labelled(db, project))
        location = {
            "IMAGINE_HOME": str(project.store.folder),
            "IMAGINE_DATABASE_URL": project.store.url.render_as_string(hide_password=False),
        }
        command = [sys.executable, "-P", "-m", "annotation.jobs.worker", str(project.id), str(job_id)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__, env=os.environ | location)
    except BaseException:
        lock.release()
        raise
    threading.Thread(target=_supervise, args=(project, job_id, process, lock), daemon=True).start()
    return job_id


def _supervise(project: Project, job_id: int, process: subprocess.Popen[bytes], lock: BaseFileLock) -> None:
    try:
        with process:
            while process.poll() is None:
                with suppress(StoreError):
                    if status_of(project, job_id).status != "running":  # cancelled, or only slow to exit
                        process.kill()
                time.sleep(0.2)
        with suppress(StoreError), project.store.write() as db:
            finish(db, "failed", _DIED, job_id)
    finally:
        lock.release()


def status_of(project: Project, job_id: int) -> Row[Any]:
    with project.store.read() as db:
        found = db.execute(select(job).filter_by(project_id=project.id, id=job_id)).first()
    if not found:
        raise NotFoundError(f"There is no job {job_id}.")
    return found


def recent(project: Project, most: int = 5) -> Sequence[Row[Any]]:
    """The latest jobs, newest first. One that has lost its parent process is marked failed."""
    query = select(job).filter_by(project_id=project.id).order_by(job.c.id.desc()).limit(most)
    with project.store.read() as db:
        jobs = db.execute(query).all()
    if jobs and jobs[0].status == "running":
        with suppress(Timeout), _lock(project.store).acquire(blocking=False), project.store.write() as db:
            finish(db, "failed", _DIED)
            return db.execute(query).all()
    return jobs


def cancel(project: Project, job_id: int | None = None) -> bool:
    with project.store.write() as db:
        running = db.scalar(
            select(job.c.id).filter_by(project_id=project.id, status="running", **({"id": job_id} if job_id else {}))
        )
        return bool(running) and finish(db, "cancelled", {}, running)


def start_what_is_due(project: Project) -> None:
    """Retrain after every N newly labelled books, and keep suggestions current, as the settings ask."""
    if any(latest.status == "running" for latest in recent(project, 1)):
        return
    with project.store.read() as db:
        settings = read_settings(db, project)
        retrain = settings.retrain_every and (
            _retraining_is_due(db, project, settings.retrain_every) or _retry_is_due(db, project, "quick")
        )
        suggest = settings.needs_suggestions and (
            get_value(db, project, "suggested") != _suggestion_inputs(db, project)
            or _retry_is_due(db, project, "suggest")
        )
    if retrain or suggest:
        with suppress(ThrottledError):
            start(project, "quick" if retrain else "suggest")


def _own_scheme(db: Connection, project: Project) -> OwnScheme | None:
    return own_scheme(db, project, read_manifest(live_folder(project.models_folder)))


def _retraining_is_due(db: Connection, project: Project, every: int) -> bool:
    new = _labelled(db, project) - (before := get_value(db, project, "retrained", 0))
    return new >= every and (new >= _OWN_SCHEME_GROWTH * before or not _own_scheme(db, project))


def _retry_is_due(db: Connection, project: Project, kind: Kind) -> bool:
    """A failed job is tried again at once, then 1, 3, 7, ... minutes after each start, unless its input was at fault."""
    jobs = db.execute(select(job).filter_by(project_id=project.id, kind=kind).order_by(job.c.id.desc()).limit(10)).all()
    failures = list(takewhile(lambda row: row.status == "failed" and not row.result.get("bad_input"), jobs))
    return bool(failures) and time.time() >= failures[0].created + 60 * (2 ** (len(failures) - 1) - 1)


def _labelled(db: Connection, project: Project) -> int:
    """Books with an answer or a ruling, and imported labels."""
    counts, imports = tallies(db, project), select(book_import.c.counts).filter_by(project_id=project.id, undone=None)
    answered, imported = counts["open"] + counts["settled"], sum(own.get("labels", 0) for own in db.scalars(imports))
    return answered.total() - answered[0] + counts["ruled"].total() + imported


def _suggestion_inputs(db: Connection, project: Project) -> list[Any]:
    return [
        live_folder(project.models_folder).name,
        db.scalar(select(func.max(book.c.id)).where(books_of(project))),
        db.scalar(select(func.max(revision.c.id)).join(book).where(book.c.project_id == project.id)),
        read_settings(db, project).queue_order == "model",
        *([scheme.identity, get_value(db, project, "retrained")] if (scheme := _own_scheme(db, project)) else ()),
        current_scheme(db, project).taxonomy_id,
    ]
