"""Several looks at many covers: each file is read once, and decoded only if the cache lacks something of it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from PIL import Image

from imagine.books.book import Cover
from imagine.books.images import cover_bytes, open_cover
from imagine.encoders import worker_pool
from imagine.errors import InputError
from imagine.features.cache import FeatureCache, digest
from imagine.progress import track

_CHUNK = 32


class Look(NamedTuple):
    identity: str  # names it in the cache
    compute: Callable[[list[Image.Image]], list[bytes]]
    batch: int = 1
    then: Callable[[list[bytes]], object] | None = None  # gets the blobs while earlier looks are still at work


Seen = list[bytes] | str  # what each look gave, or why the cover cannot be used ("" where there is none)


def look_at(covers: Sequence[Cover | None], looks: Sequence[Look], cache: FeatureCache | None) -> list[Seen]:
    seen: list[Seen] = [""] * len(covers)
    rows = [row for row, cover in enumerate(covers) if cover]
    starts = range(0, len(rows), _CHUNK)
    for start in track(starts, "Reading covers", len(starts)) if len(starts) > 1 else starts:
        keys, files = {}, {}
        for row in rows[start : start + _CHUNK]:
            try:
                data = cover_bytes(covers[row] or b"")
                keys[row] = digest(data)
                files[keys[row]] = data
            except InputError as error:
                seen[row] = str(error)
        found = _look(files, looks, cache)
        for row, key in keys.items():
            seen[row] = found[key]
    return seen


def halves(blob: bytes) -> torch.Tensor:
    """The float16 numbers that a look gave."""
    return torch.frombuffer(bytearray(blob), dtype=torch.float16)


def _decoded(data: bytes) -> Image.Image | str:
    try:
        return open_cover(data)
    except InputError as error:
        return str(error)


def _look(files: dict[str, bytes], looks: Sequence[Look], cache: FeatureCache | None) -> dict[str, Seen]:
    known = [cache.get(look.identity, files) if cache else {} for look in looks]
    needed = [key for key in files if any(key not in blobs for blobs in known)]
    decoding = zip(needed, worker_pool.start([partial(_decoded, files[key]) for key in needed]), strict=True)
    images, problems = dict[str, Image.Image](), dict[str, Seen]()
    for key, future in decoding:
        if isinstance(decoded := future.result(), str):
            problems[key] = decoded
        else:
            images[key] = decoded

    jobs = []
    for index, (look, blobs) in enumerate(zip(looks, known, strict=True)):
        missing = [key for key in images if key not in blobs]
        jobs += [(index, missing[start : start + look.batch]) for start in range(0, len(missing), look.batch)]
    futures = worker_pool.start([partial(looks[index].compute, [images[key] for key in keys]) for index, keys in jobs])
    for index, look in reversed(list(enumerate(looks))):
        for (owner, keys), result in zip(jobs, futures, strict=True):
            if owner == index:
                known[index].update(zip(keys, result.result(), strict=True))
        if cache and images:
            cache.put(look.identity, known[index])
        if look.then:
            look.then(list(known[index].values()))
    return {key: problems.get(key) or [blobs[key] for blobs in known] for key in files}
