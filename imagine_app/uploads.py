"""The files that people have uploaded, each in a folder of its own, for as long as a page shows them."""

import re
import secrets
import shutil
import threading
import time
from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from tempfile import gettempdir

import anyio

from annotation.errors import NotFoundError
from imagine.books.limits import UPLOADED
from imagine.errors import InputError, TooLargeError
from imagine_app.budgets import Budget, Client

MB = 2**20
MAX_UPLOAD_BYTES, MAX_ADMIN_UPLOAD_BYTES = 100 * MB, 4096 * MB
# An import holds only a few books in memory at a time.
IMPORT_LIMITS = replace(UPLOADED, unpacked_bytes=4 * MAX_ADMIN_UPLOAD_BYTES, lines=inf, zip_entries=10**6)
KEEP_SECONDS = 300  # after a page last said that it shows the upload
_SMALLEST_CHARGE = MB  # so that the budget also limits the number of files
_SPARE_DISK = 256 * MB  # is left for the database
_OVER_QUOTA = "Your uploads fill your share of the server's disk. Remove one, or try again in five minutes."


def upload_folder() -> Path:
    return Path(gettempdir()).resolve() / "uploads"


def _file_name(given: str) -> str:
    """A name that every file system takes, with the ending that tells the format."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", given).encode(errors="ignore")[-200:].decode(errors="ignore")
    return name.strip(". ") or "upload"


@dataclass
class Upload:
    """`id` cannot be guessed, and whoever has it may use the upload."""

    id: str
    path: Path
    client: Client
    charged: int
    last_seen: float = field(default_factory=time.monotonic)
    readers: int = 0
    workers: int = 0  # the readers that do more than preview it
    removed: bool = False  # it is deleted when its last reader ends
    result: Path | None = None  # a file made from it, to download


def stop_if_removed(uploads: Iterable[Upload]) -> None:
    if any(upload.removed for upload in uploads):
        raise InputError("The upload was removed, so the work has stopped.")


class Uploads:
    def __init__(self) -> None:
        self._uploads: dict[str, Upload] = {}
        self._lock = threading.RLock()
        self._budgets = {
            False: Budget(3 * MAX_UPLOAD_BYTES, 1024 * MB, _OVER_QUOTA),
            True: Budget(3 * MAX_ADMIN_UPLOAD_BYTES, 3 * MAX_ADMIN_UPLOAD_BYTES, _OVER_QUOTA),
        }

    def check(self, client: Client, size: int) -> None:
        """Raises unless there is room for `size` more bytes."""
        if size > (limit := MAX_ADMIN_UPLOAD_BYTES if client.is_admin else MAX_UPLOAD_BYTES):
            raise TooLargeError(f"The upload is larger than the limit of {limit // MB:,} MB.")
        self._budgets[client.is_admin].check(client, max(size, _SMALLEST_CHARGE))
        if size > shutil.disk_usage(gettempdir()).free - _SPARE_DISK:
            raise TooLargeError("The server's disk has no room for this upload.")

    async def add(self, client: Client, name: str, size: int, chunks: AsyncIterable[bytes]) -> Upload:
        """An upload that is cut off leaves nothing."""
        self.check(client, size)
        key = secrets.token_hex(16)
        upload = Upload(key, upload_folder() / key / _file_name(name), client, max(size, _SMALLEST_CHARGE))
        self._budgets[client.is_admin].take(client, upload.charged)
        try:
            upload.path.parent.mkdir(parents=True)
            async with await anyio.open_file(upload.path, "wb") as file:
                async for chunk in chunks:
                    await file.write(chunk)
        except BaseException:
            self._delete(upload)
            raise
        with self._lock:
            upload.last_seen, self._uploads[key] = time.monotonic(), upload
        return upload

    def get(self, key: str) -> Upload:
        """This also keeps it for another `KEEP_SECONDS`."""
        if not (upload := self._uploads.get(key)):
            raise NotFoundError("The upload is no longer on the server. Choose the file again.")
        upload.last_seen = time.monotonic()
        return upload

    @contextmanager
    def reading(self, key: str, is_preview: bool = False) -> Iterator[Upload]:
        with self._lock:
            upload = self.get(key)
            upload.readers += 1
            upload.workers += not is_preview
        try:
            yield upload
        finally:
            with self._lock:
                upload.readers -= 1
                upload.workers -= not is_preview
                if upload.removed and not upload.readers:
                    self._delete(upload)

    @contextmanager
    def new_result(self, upload: Upload, name: str) -> Iterator[Path]:
        """The path at which to write the result of an upload that is being read. It replaces the earlier result."""
        folder, budget = upload.path.parent / ".result", self._budgets[upload.client.is_admin]
        if upload.result:
            budget.release(upload.client, size := upload.result.stat().st_size)
            upload.result, upload.charged = None, upload.charged - size
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield (path := folder / _file_name(name))
            budget.take(upload.client, size := path.stat().st_size)
        except BaseException:
            shutil.rmtree(folder)
            raise
        upload.result, upload.charged = path, upload.charged + size

    def remove(self, key: str) -> None:
        with self._lock:
            if upload := self._uploads.pop(key, None):
                upload.removed = True
                if not upload.readers:
                    self._delete(upload)

    def remove_abandoned(self) -> None:
        with self._lock:
            for upload in list(self._uploads.values()):
                if time.monotonic() - upload.last_seen > KEEP_SECONDS:
                    self.remove(upload.id)

    def _delete(self, upload: Upload) -> None:
        shutil.rmtree(upload.path.parent, ignore_errors=True)
        self._budgets[upload.client.is_admin].release(upload.client, upload.charged)
