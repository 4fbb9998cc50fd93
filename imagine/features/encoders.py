"""The encoders, and what they make of many books, with or without the feature cache."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache as once
from typing import TypeVar

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from imagine.book import Cover
from imagine.config import Config
from imagine.errors import InputError
from imagine.features.cache import FeatureCache
from imagine.features.cover import CoverEncoder
from imagine.features.ocr import CoverReader
from imagine.features.text import TextEncoder
from imagine.formats.images import cover_bytes, open_cover

T = TypeVar("T")

_cover_encoder, _cover_reader = once(CoverEncoder), once(CoverReader)  # frozen, so all model versions share them


@dataclass
class CoverFeatures:
    vector: Tensor | None = None
    text: str = ""
    problem: str = ""  # why a cover that was given could not be used


class Encoders:
    """The cover encoder and the OCR load on first use, so that text alone never waits for them."""

    def __init__(self, config: Config, text: TextEncoder, text_identity: str = "") -> None:
        self.config, self.text = config, text
        self.text_identity = text_identity  # names the tuned weights in the cache

    @property
    def cover(self) -> CoverEncoder:
        return _cover_encoder(self.config.cover)

    @property
    def reader(self) -> CoverReader:
        return _cover_reader(self.config.ocr)

    def covers(self, covers: Sequence[Cover | None], cache: FeatureCache | None = None) -> list[CoverFeatures]:
        results = [CoverFeatures() for _ in covers]
        usable: list[tuple[int, Cover]] = []
        for row, cover in enumerate(covers):
            if cover:
                try:
                    cover_bytes(cover)
                    usable.append((row, cover))
                except InputError as error:
                    results[row].problem = str(error)
        if not usable:
            return results
        identity = self.cover.config.model_dump_json() + self.config.ocr.model_dump_json()
        blobs = _map(cache, "Reading covers", identity, [cover for _, cover in usable], cover_bytes, self._look, 8)
        for (row, _), blob in zip(usable, blobs, strict=True):
            head, _, vector = blob.partition(b"\n")
            results[row] = CoverFeatures(
                torch.from_numpy(np.frombuffer(vector, np.float16).astype(np.float32)) if vector else None,
                *json.loads(head),
            )
        return results

    def _look(self, covers: list[Cover]) -> list[bytes]:
        """For each cover, a JSON line of its text and its problem, then its vector. OCR runs beside the encoder."""
        images, blobs = {}, {}
        for index, cover in enumerate(covers):
            try:
                images[index] = open_cover(cover)
            except InputError as error:
                blobs[index] = json.dumps(["", str(error)]).encode()
        if images:
            with ThreadPoolExecutor(torch.get_num_threads()) as pool:
                texts = pool.map(self.reader.read, images.values())
                vectors = self.cover.encode(list(images.values())).astype(np.float16)
                for index, text, vector in zip(images, texts, vectors, strict=True):
                    blobs[index] = json.dumps([text, ""]).encode() + b"\n" + vector.tobytes()
        return [blobs[index] for index in range(len(covers))]

    def lower_states(self, texts: Sequence[str], cache: FeatureCache) -> list[Tensor]:
        def compute(batch: list[str]) -> list[bytes]:
            return [save({"state": state}) for state in self.text.lower(self.text.tokenize(batch))]

        return [
            load(blob)["state"]
            for blob in cache.map("Reading texts", self.text.config.model_dump_json(), texts, str, compute, 256)
        ]

    def text_vectors(self, texts: Sequence[str], cache: FeatureCache | None = None) -> Tensor:
        """A vector for each text; zeros for an empty one."""
        rows = [row for row, text in enumerate(texts) if text]

        def compute(batch: list[str]) -> list[bytes]:
            return [vector.tobytes() for vector in self.text.encode(batch).numpy()]

        identity = self.text.config.model_dump_json() + self.text_identity
        blobs = _map(cache, "Encoding texts", identity, [texts[row] for row in rows], str, compute, 256)
        vectors = torch.zeros(len(texts), self.text.width)
        vectors[rows] = torch.from_numpy(np.frombuffer(bytearray().join(blobs), np.float32)).view(-1, self.text.width)
        return vectors


def _map(
    cache: FeatureCache | None,
    stage: str,
    encoder: str,
    items: Sequence[T],
    key: Callable[[T], str | bytes],
    compute: Callable[[list[T]], list[bytes]],
    chunk: int,
) -> list[bytes]:
    if cache:
        return cache.map(stage, encoder, items, key, compute, chunk)
    return [blob for start in range(0, len(items), chunk) for blob in compute(list(items[start : start + chunk]))]
