"""What the shipped text-design model attends to on one cover, for the demo's typography panel."""

from functools import cache
from typing import NamedTuple

from imagine.books.book import Cover
from imagine.books.images import open_cover
from imagine.encoders import worker_pool
from imagine.environment import SHIPPED
from imagine.recipes.baseline import Baseline, read_baseline
from imagine.recipes.text_design import DesignTransformer
from imagine.recipes.typography import Word, find_words


class WeighedWord(NamedTuple):
    word: Word
    share: float  # of the attention on the cover
    features: dict[str, float]  # shares of the attention on this word


@cache
def _model() -> Baseline:
    return read_baseline(SHIPPED / "typography")


def weigh_words(cover: Cover) -> list[WeighedWord]:
    extractor, transformer = _model().extractor, _model().network.input_layers["typography"]
    assert isinstance(transformer, DesignTransformer)
    words = worker_pool.submit([lambda: find_words(extractor.encoders.ocr, open_cover(cover))])[0].result()
    if not words:
        return []
    shares, features = transformer.weigh(extractor.word_describer.describe(words))
    return [
        WeighedWord(word, share, dict(zip(transformer.features, own, strict=True)))
        for word, share, own in zip(words, shares.tolist(), features.tolist(), strict=True)
    ]
