"""Temporary folders that a later run deletes if their process was killed."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".imagine-scratch-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new private folder in `parent`. A lock file beside it is held while it is in use."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    folder = parent / f"{_PREFIX}{uuid.uuid4().hex}"
    with _locked_then_removed(folder):
        folder.mkdir(0o700)
        yield folder


def remove_abandoned(parent: Path) -> None:
    for folder in filter(Path.is_dir, parent.glob(f"{_PREFIX}*")):
        with suppress(OSError), _locked_then_removed(folder):  # the lock's Timeout is an OSError
            pass


@contextmanager
def _locked_then_removed(folder: Path) -> Iterator[None]:
    lock = FileLock(folder.with_suffix(".lock"))
    lock.acquire(blocking=False)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)
