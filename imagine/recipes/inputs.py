"""What a baseline reads of books. Each input is a sequence of vectors, which is empty where the book lacks it."""

from collections.abc import Sequence
from functools import cached_property

import torch
from PIL import Image
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, adaptive_avg_pool2d

from imagine.batch import section
from imagine.books.book import Book
from imagine.config import BaselineConfig, BaselineInput, Config
from imagine.encoders.pretrained import locate, pinned
from imagine.features.cache import FeatureCache
from imagine.features.encoders import Encoders, title_of
from imagine.features.extraction import CoverExtractor, decode_fp16, extract
from imagine.features.names import NameTable, author_keys, publisher_keys
from imagine.features.terms import count_terms
from imagine.features.words import WordModel
from imagine.model.bundle import Tensors
from imagine.recipes import bilstm
from imagine.recipes.typography import WordDescriber, typography_extractor, words_of

Features = dict[str, list[Tensor]]

FROM_COVER = frozenset({"cover", "cover_patches", "cover_text", "typography"})
BY_TEXT_ENCODER = frozenset({"cover_text", "text", "title_tokens"})
BY_COVER_ENCODER = frozenset({"cover", "cover_patches"})
NOTHING = torch.empty(0, 0)
_GRID = 3  # patches along each edge


class InputExtractor:
    def __init__(self, baseline: BaselineConfig, encoders: Encoders, statistics: Tensors) -> None:
        self.baseline, self.encoders, self.config, self.statistics = baseline, encoders, encoders.config, statistics

    @cached_property
    def word_describer(self) -> WordDescriber:
        return WordDescriber(self.config.text, section("fonts", self.statistics))

    @cached_property
    def _names(self) -> NameTable:
        return NameTable(**section("names", self.statistics))

    def pinned_config(self) -> Config:
        """With the revisions of the encoders that the inputs use."""
        users = {"cover": BY_COVER_ENCODER, "text": BY_TEXT_ENCODER | {"typography"}}
        used = {name: getattr(self.config, name) for name in users if users[name].intersection(self.baseline.inputs)}
        return self.config.model_copy(update={name: pinned(own, locate(own)) for name, own in used.items()})

    def read(
        self, books: Sequence[Book], cache: FeatureCache | None, inputs: Sequence[BaselineInput]
    ) -> tuple[Features, list[str]]:
        """The features, and for each book why its cover could not be used."""
        covers = [book.cover for book in books]
        pictured = [name for name in inputs if name in FROM_COVER]
        extractors = [self._cover_extractor(name) for name in pictured] if any(covers) else []
        found = extract(covers if extractors else [None] * len(books), extractors, cache)
        features: Features = {name: self._of_fields(name, books, cache) for name in inputs if name not in FROM_COVER}
        for index, name in enumerate(pictured):
            features[name] = self._of_covers(name, [b"" if isinstance(it, str) else it[index] for it in found], cache)
        return features, [it if isinstance(it, str) else "" for it in found]

    def _cover_extractor(self, name: BaselineInput) -> CoverExtractor:
        if name == "typography":
            return typography_extractor(self.encoders.ocr)
        if name == "cover_text":
            return self.encoders.ocr_extractor()
        if name == "cover_patches":
            return self.encoders.vector_extractor(self._patches, name)
        return self.encoders.vector_extractor(self.encoders.cover.encode)

    def _patches(self, images: list[Image.Image]) -> Tensor:
        states = self.encoders.cover.patch_states(images)
        if states.ndim == 4:
            return adaptive_avg_pool2d(states, _GRID).flatten(2).mT
        return adaptive_avg_pool1d(states.mT, _GRID**2).mT

    def _of_covers(self, name: BaselineInput, blobs: list[bytes], cache: FeatureCache | None) -> list[Tensor]:
        if name == "cover_text":
            return sequences(self.encoders.text_vectors([blob.decode() for blob in blobs], cache))
        if name == "typography":
            return [self.word_describer.describe(words_of(blob)) if blob else NOTHING for blob in blobs]
        return [decode_fp16(blob).view(1 if name == "cover" else _GRID**2, -1) if blob else NOTHING for blob in blobs]

    def _of_fields(self, name: BaselineInput, books: Sequence[Book], cache: FeatureCache | None) -> list[Tensor]:
        texts = [book.text for book in books]
        if name == "text":
            return sequences(self.encoders.text_vectors(texts, cache))
        if name == "title_tokens":
            return self._tokens([title_of(book) for book in books], cache)
        if name == "word_vectors":
            return bilstm.word_vectors(texts, section("vocabulary", self.statistics))
        if name == "words":
            margins = WordModel(**section("words", self.statistics)).margins(count_terms(texts))[0]
            return [row[None] if text else NOTHING for row, text in zip(margins, texts, strict=True)]
        return name_vectors(books, self._names)

    def _tokens(self, texts: list[str], cache: FeatureCache | None) -> list[Tensor]:
        encoder = self.encoders.text

        def compute(batch: list[str]) -> list[bytes]:
            return [save({"states": states}) for states in encoder.token_states(batch)]

        identity = f"tokens{self.encoders.text.cache_name}"
        blobs = cache.map("Encoding titles", identity, texts, compute) if cache else compute(texts)
        return [load(blob)["states"] if text else NOTHING for blob, text in zip(blobs, texts, strict=True)]


def sequences(vectors: Tensor) -> list[Tensor]:
    return [row[None] if there else NOTHING for row, there in zip(vectors, vectors.any(1).tolist(), strict=True)]


def name_vectors(books: Sequence[Book], names: NameTable) -> list[Tensor]:
    """The mean embedding of the authors, then the publisher's, without the label counts that the default model adds."""
    return sequences(torch.cat([names.look_up(list(map(keys, books)))[0] for keys in (author_keys, publisher_keys)], 1))
