"""Reading users' text files, and writing files so that a crash never leaves half of one."""

import glob
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from imagine.errors import InputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def not_utf8(path: Path) -> InputError:
    return InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8 (in Excel: “CSV UTF-8”, or a workbook).")


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A scratch path, for a file or a folder, that becomes `path` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        for file in filter(Path.is_file, (scratch, *scratch.glob("*"))):
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        os.replace(scratch, path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.unlink(missing_ok=True)


def remove_scratch_files(path: Path) -> None:
    """What `atomically` left of the file `path` in a process that was killed."""
    for left in path.parent.glob(f".{'[0-9a-f]' * 8}.{glob.escape(path.name)}"):
        left.unlink()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.encode() if isinstance(part, str) else part)
        hasher.update(b"\0")
    return hasher.hexdigest()[:32]
