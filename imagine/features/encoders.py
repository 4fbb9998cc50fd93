"""The encoders, and what they make of many books, with or without the feature cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache as once
from functools import cached_property

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from imagine.books.book import Cover
from imagine.config import Config
from imagine.encoders.cover import CoverEncoder
from imagine.encoders.ocr import CoverReader
from imagine.encoders.text import TextEncoder
from imagine.features.cache import FeatureCache
from imagine.features.extraction import halves, look_at

cover_encoder, cover_reader = once(CoverEncoder), once(CoverReader)  # frozen, so all model versions share them


@dataclass
class CoverFeatures:
    vector: Tensor | None = None
    text: str = ""
    problem: str = ""  # why a cover that was given could not be used


class Encoders:
    """Each loads on first use, so that text alone never waits for the cover encoder and the OCR."""

    def __init__(self, config: Config, text_identity: str = "") -> None:
        self.config = config
        self.text_identity = text_identity  # names the tuned weights in the cache

    @cached_property
    def text(self) -> TextEncoder:
        return TextEncoder(self.config.text)

    @property
    def text_cache_name(self) -> str:
        return self.text.config.model_dump_json() + self.text_identity

    @property
    def cover(self) -> CoverEncoder:
        return cover_encoder(self.config.cover)

    @property
    def reader(self) -> CoverReader:
        return cover_reader(self.config.ocr)

    def covers(
        self,
        covers: Sequence[Cover | None],
        cache: FeatureCache | None = None,
        on_text: Callable[[list[str]], object] = lambda _: None,
    ) -> list[CoverFeatures]:
        """`on_text` gets the covers' texts as soon as they are read."""

        def tell(blobs: list[bytes]) -> None:
            on_text([blob.decode() for blob in blobs])

        looks = [self.cover.look(), self.reader.look()._replace(then=tell)] if any(covers) else []
        return [
            CoverFeatures(problem=seen)
            if isinstance(seen, str)
            else CoverFeatures(halves(seen[0]).float(), seen[1].decode())
            for seen in look_at(covers, looks, cache)
        ]

    def lower_states(self, texts: Sequence[str], cache: FeatureCache) -> list[Tensor]:
        def compute(batch: list[str]) -> list[bytes]:
            return [save({"state": state}) for state in self.text.lower(self.text.tokenize(batch))]

        return [
            load(blob)["state"]
            for blob in cache.map("Reading texts", self.text.config.model_dump_json(), texts, compute)
        ]

    def text_vectors(
        self, texts: Sequence[str], cache: FeatureCache | None = None, known: Mapping[str, Tensor] | None = None
    ) -> Tensor:
        """A vector for each text, unless it is `known` already; zeros for an empty one."""
        if known:
            missing = sorted(set(texts) - set(known))
            vectors = {**known, **dict(zip(missing, self.text_vectors(missing, cache), strict=True))}
            return torch.stack([vectors[text] for text in texts])
        if not cache:
            return self.text.start(texts)()

        def compute(batch: list[str]) -> list[bytes]:
            return [vector.tobytes() for vector in self.text.start(batch)().numpy()]

        blobs = cache.map("Encoding texts", self.text_cache_name, texts, compute)
        return torch.from_numpy(np.frombuffer(bytearray().join(blobs), np.float32)).view(-1, self.text.width)
