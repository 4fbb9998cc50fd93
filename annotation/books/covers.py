"""The store's cover files: stored unchanged, each named by the hash of its content."""

import hashlib
from pathlib import Path

from annotation.store import Store
from imagine.books.book import Cover
from imagine.books.images import cover_bytes, image_suffix
from imagine.files import atomically


def cover_path(store: Store, name: str) -> Path:
    return store.folder / "covers" / name[:2] / name


def cover_name(cover: Cover) -> str:
    """Refuses what is no usable image."""
    data = cover_bytes(cover)
    return hashlib.sha256(data).hexdigest()[:32] + image_suffix(data)


def save_cover(store: Store, cover: Cover) -> str:
    name = cover_name(data := cover_bytes(cover))
    if not cover_path(store, name).exists():
        with atomically(cover_path(store, name)) as scratch:
            scratch.write_bytes(data)
    return name
