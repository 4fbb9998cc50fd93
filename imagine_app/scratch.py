"""The folder of a server's temporary files. What a killed server left is deleted when the next one starts."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "imagine-server-"


def _delete(lock: Path) -> None:
    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
    lock.unlink(missing_ok=True)


@contextmanager
def scratch_folder() -> Iterator[None]:
    """Within the block, this process's `tempfile` makes everything in a folder of its own, which is then deleted."""
    system, before = Path(tempfile.gettempdir()), tempfile.tempdir
    for folder in system.glob(f"{_PREFIX}*/"):
        with suppress(OSError):  # its server is running, or is another user's
            with FileLock(lock := folder.with_suffix(".lock"), timeout=0):
                pass
            _delete(lock)
    folder = system / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
    try:
        with FileLock(lock := folder.with_suffix(".lock")):
            folder.mkdir(0o700)
            tempfile.tempdir = str(folder)
            yield
    finally:
        tempfile.tempdir = before
        _delete(lock)
