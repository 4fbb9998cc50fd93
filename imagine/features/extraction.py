"""Running feature extractors on covers. Each file is read once, and decoded only if the cache lacks one of its features."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from PIL import Image

from imagine.books.book import Cover
from imagine.books.images import cover_bytes, open_cover
from imagine.encoders import worker_pool
from imagine.errors import InputError
from imagine.features.cache import FeatureCache
from imagine.files import digest
from imagine.progress import track

_CHUNK = 32


class CoverExtractor(NamedTuple):
    cache_name: str
    compute: Callable[[list[Image.Image]], list[bytes]]
    batch: int = 1
    on_done: Callable[[list[bytes]], object] | None = None  # called while the extractors before it may still be running


Extracted = list[bytes] | str  # each extractor's result, or why the cover cannot be used ("" where there is none)


def extract(
    covers: Sequence[Cover | None], extractors: Sequence[CoverExtractor], cache: FeatureCache | None
) -> list[Extracted]:
    results: list[Extracted] = [""] * len(covers)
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
                results[row] = str(error)
        found = _extract_chunk(files, extractors, cache)
        for row, key in keys.items():
            results[row] = found[key]
    return results


def cover_problems(covers: Sequence[Cover | None]) -> list[str]:
    """Why each cover cannot be used, or ""."""

    def problem(cover: Cover) -> str:
        return decoded if isinstance(decoded := _decoded(cover), str) else ""

    return [future.result() for future in worker_pool.submit([partial(problem, cover or b"") for cover in covers])]


def encode_fp16(rows: torch.Tensor) -> list[bytes]:
    return [row.tobytes() for row in rows.half().cpu().numpy()]


def decode_fp16(blob: bytes) -> torch.Tensor:
    return torch.frombuffer(bytearray(blob), dtype=torch.float16)


def _decoded(cover: Cover) -> Image.Image | str:
    try:
        return open_cover(cover)
    except InputError as error:
        return str(error)


def _extract_chunk(
    files: dict[str, bytes], extractors: Sequence[CoverExtractor], cache: FeatureCache | None
) -> dict[str, Extracted]:
    known = [cache.get(extractor.cache_name, files) if cache else {} for extractor in extractors]
    needed = [key for key in files if any(key not in blobs for blobs in known)]
    images, problems = dict[str, Image.Image](), dict[str, Extracted]()
    for key, future in zip(needed, worker_pool.submit([partial(_decoded, files[key]) for key in needed]), strict=True):
        if isinstance(decoded := future.result(), str):
            problems[key] = decoded
        else:
            images[key] = decoded

    jobs = []
    for index, (extractor, blobs) in enumerate(zip(extractors, known, strict=True)):
        missing = [key for key in images if key not in blobs]
        jobs += [(index, missing[start : start + extractor.batch]) for start in range(0, len(missing), extractor.batch)]
    futures = worker_pool.submit([partial(extractors[k].compute, [images[key] for key in keys]) for k, keys in jobs])
    for index, extractor in reversed(list(enumerate(extractors))):
        for (owner, keys), result in zip(jobs, futures, strict=True):
            if owner == index:
                known[index].update(zip(keys, result.result(), strict=True))
        if cache and images:
            cache.put(extractor.cache_name, known[index])
        if extractor.on_done:
            extractor.on_done(list(known[index].values()))
    return {key: problems.get(key) or [blobs[key] for blobs in known] for key in files}
