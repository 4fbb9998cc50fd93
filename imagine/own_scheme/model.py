"""A model for an own scheme. The shipped model reads and routes each book; descriptions and examples score the nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from imagine.books.book import Book
from imagine.config import SchemeConfig
from imagine.encoders.text import SharedLayersEncoder, TextEncoder
from imagine.features.cache import FeatureCache
from imagine.features.encoders import EncodedBooks, Encoders
from imagine.files import digest
from imagine.inference.batch_output import BatchOutput
from imagine.inference.gated_model import GatedModel
from imagine.model.decisions import path_scores
from imagine.model.layers import TextHead
from imagine.model.manifest import ChosenLabels, Manifest
from imagine.own_scheme.calibration import Calibration, given_parents
from imagine.own_scheme.captions import caption_vectors
from imagine.own_scheme.descriptions import Descriptions, References, ZeroShot
from imagine.own_scheme.examples import Examples, corrected
from imagine.own_scheme.signals import Signals
from imagine.taxonomies.codes import is_qualifier
from imagine.taxonomies.taxonomy import Taxonomy

RECIPE = "own-scheme"
_MOST_CAPTIONED_NODES = 1000  # a caption takes about five times as long to encode as a name

_references: dict[tuple[str, bool], References] = {}  # by the base model's version, and whether there are captions


@dataclass
class FineTuned:
    encoder: TextEncoder
    head: TextHead


@dataclass
class Learned:
    """What labelled books have added to the descriptions."""

    examples: Examples
    calibration: Calibration
    thresholds: Tensor
    fine_tuned: FineTuned | None = None


def _encoders(base: GatedModel, fine_tuned: FineTuned | None = None) -> Encoders:
    tuned = base.encoders.text
    layers = [tuned, TextEncoder(tuned.config, pooling="first"), *([fine_tuned.encoder] if fine_tuned else [])]
    return Encoders(base.encoders.config, SharedLayersEncoder(layers))


class OwnSchemeModel(GatedModel):
    def __init__(
        self, base: GatedModel, manifest: Manifest, descriptions: Descriptions, learned: Learned | None = None
    ) -> None:
        super().__init__(base.bundle)
        self.manifest, self.version, self.taxonomy = manifest, manifest.version, manifest.taxonomy
        self.base, self.learned = base, learned
        self.encoders = _encoders(base, learned.fine_tuned if learned else None)
        self.zero_shot = ZeroShot(descriptions, self.taxonomy.tree, manifest.config.scheme)
        self._offered = torch.tensor([not is_qualifier(node) for node in self.taxonomy.tree.nodes])

    @property
    def estimated(self) -> bool:
        return self.manifest.books < self.manifest.config.scheme.calibration_books

    def encode(
        self, books: Sequence[Book], cache: FeatureCache | None = None, known: Mapping[str, Tensor] | None = None
    ) -> EncodedBooks:
        """Each text's vector ends with its vector as a caption. The cover's text has zeros there."""
        width, known = self.manifest.shape.cover, known or {}
        encoded = super().encode(books, cache, {text: vector[:-width] for text, vector in known.items()})
        new = [book.text if self.zero_shot.has_captions and book.text not in known else "" for book in books]
        texts = torch.cat([encoded.text, caption_vectors(new, self.base.manifest, cache)], 1)
        for row, book in enumerate(books):
            texts[row] = known.get(book.text, texts[row])
        return replace(encoded, text=texts, cover_text=pad(encoded.cover_text, (0, width)))

    def base_output(self, encoded: EncodedBooks) -> BatchOutput:
        """The shipped model's. A known category that only this scheme has is not its concern."""
        width, shipped = self.manifest.shape.text, self.base.taxonomy.tree
        books = [
            b if shipped.find(b.known_category)[:1] in ([0], [1]) else replace(b, known_category="")
            for b in encoded.books
        ]
        return self.base.score_as_given(
            EncodedBooks(books, encoded.covers, encoded.text[:, :width], encoded.cover_text[:, :width])
        )

    def signals(self, encoded: EncodedBooks, base: BatchOutput, rows: np.ndarray, branches: np.ndarray) -> Signals:
        return Signals.of(encoded, base, self.bundle, self.zero_shot.descriptions.typical_caption, rows, branches)

    def raw_scores(self, books: Signals) -> Tensor:
        """`[books, nodes]`, before calibration."""
        scores, config = self.zero_shot(books), self.manifest.config.scheme
        if not self.learned:
            return scores
        examples = self.learned.examples
        corrections = examples.corrections(books, self.bundle.memory["typical.scores"], config)
        return corrected(scores, examples.nodes, corrections, self.taxonomy.tree, config)

    def head_logits(self, books: Signals, scores: Tensor) -> Tensor | None:
        """Of each whole path, by the fine-tuned head. Where that knows nothing, `scores` stand in."""
        if not (self.learned and self.learned.fine_tuned):
            return None
        knows = torch.zeros_like(scores, dtype=torch.bool)
        knows[:, self.learned.examples.nodes] = books.own.any(1, keepdim=True)
        by_head = path_scores(self.learned.fine_tuned.head(books.own).detach().numpy(), self.taxonomy.tree)
        return torch.where(knows, torch.from_numpy(by_head), scores).clamp(1e-4, 0.999).logit()

    @torch.no_grad()
    def score_as_given(self, encoded: EncodedBooks) -> BatchOutput:
        base, tree, count = self.base_output(encoded), self.taxonomy.tree, len(encoded.books)
        rows, branches = np.nonzero(np.ones((count, 3)))
        paths = self.raw_scores(books := self.signals(encoded, base, rows, branches))
        thresholds = np.full(len(tree), self.manifest.config.scheme.threshold, np.float32)
        if self.learned:
            paths = self.learned.calibration(paths, self.head_logits(books, paths))
            thresholds = self.learned.thresholds.numpy()
        logits = given_parents(paths * self._offered, tree).view(count, 3, len(tree)).numpy()
        logits[:, :, tree.categories] = base.routed(logits)[:, None, tree.categories]
        output = self._output(encoded.books, base.inputs, logits, thresholds, base.gate, base.allowed)
        return replace(output, estimated=self.estimated)

    def with_learned(self, learned: Learned | None, **fields: object) -> OwnSchemeModel:
        """`fields` are those of the manifest that change."""
        return OwnSchemeModel(self.base, self.manifest.model_copy(update=fields), self.zero_shot.descriptions, learned)

    def with_examples_of(self, other: OwnSchemeModel) -> OwnSchemeModel:
        """After an edit of the taxonomy: with what `other` has learned of the nodes that are still there."""
        if not other.learned or not self.taxonomy.extends(other.taxonomy):
            return self
        tree, old = self.taxonomy.tree, other.learned
        calibration, source = Calibration(tree), torch.from_numpy(tree.positions_in(other.taxonomy.tree))
        if not old.fine_tuned:  # its weights count on a head that has the old nodes
            calibration.weights.data[: len(old.calibration.weights)] = old.calibration.weights[: len(tree.levels)]
        examples = old.examples.reindexed(torch.from_numpy(other.taxonomy.tree.positions_in(tree)))
        thresholds = torch.where(source >= 0, old.thresholds[source], self.manifest.config.scheme.threshold)
        books = 0 if old.fine_tuned else other.manifest.books
        return self.with_learned(Learned(examples, calibration, thresholds), books=books, version=other.version)


def zero_shot_model(
    base: GatedModel, taxonomy: Taxonomy, chosen: ChosenLabels = (), cache: FeatureCache | None = None
) -> OwnSchemeModel:
    """`chosen` says which shipped labels stand for some of the nodes. The `cache` keeps the descriptions' vectors."""
    config = base.manifest.config.model_copy(update={"recipe": RECIPE, "scheme": SchemeConfig()})
    encoders, captioned = _encoders(base), len(taxonomy.tree) <= _MOST_CAPTIONED_NODES

    def encode(texts: list[str]) -> Tensor:
        return encoders.text_vectors(texts, cache)

    def encode_captions(texts: list[str]) -> Tensor:
        return caption_vectors(texts if captioned else [""] * len(texts), base.manifest, cache)

    if (key := (base.version, captioned)) not in _references:
        _references[key] = References.of(base.manifest, encode, encode_captions)

    manifest = Manifest(
        version=f"{RECIPE}-{digest(base.version, taxonomy.model_dump_json(), str(chosen))[:8]}",
        books=0,
        chosen_labels=chosen,
        config=config,
        taxonomy=taxonomy,
        shape=base.manifest.shape,
        base=base.manifest.model_copy(update={"figures": {}}),
    )
    descriptions = Descriptions.of(
        taxonomy, base.bundle, _references[key], encode, encode_captions, chosen, config.scheme
    )
    return OwnSchemeModel(base, manifest, descriptions)
