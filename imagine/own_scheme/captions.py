"""Short texts as vectors in the space of the covers, in which an own scheme compares books with its nodes' names."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

from imagine.encoders.caption import CaptionEncoder
from imagine.features.cache import FeatureCache
from imagine.features.extraction import decode_fp16, encode_fp16
from imagine.model.manifest import Manifest

CAPTION_BYTES = 160  # in UTF-8, which gives a Chinese text about as many words as an English one

_shared_encoder = functools.cache(CaptionEncoder)


def caption_vectors(texts: Sequence[str], base: Manifest, cache: FeatureCache | None) -> Tensor:
    """Zeros for an empty text, and for one as long as a blurb, where they add nothing."""
    vectors, config = torch.zeros(len(texts), base.shape.cover), base.config.cover

    def compute(batch: list[str]) -> list[bytes]:
        return encode_fp16(_shared_encoder(config).encode(batch))

    if short := {row: text for row, text in enumerate(texts) if 0 < len(text.encode()) <= CAPTION_BYTES}:
        name, own = f"captions {config.model_dump_json()}", list(short.values())
        blobs = cache.map("Encoding titles", name, own, compute) if cache else compute(own)
        vectors[list(short)] = torch.stack(list(map(decode_fp16, blobs))).float()
    return vectors
