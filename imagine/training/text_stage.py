"""The first stage of training, and the only one that several processes share: the text encoder learns the labels."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from imagine.books.book import Book
from imagine.config import TuningConfig
from imagine.environment import home
from imagine.features.cache import FeatureCache
from imagine.features.encoders import Encoders, title_of
from imagine.files import digest
from imagine.model.layers import TextHead
from imagine.model.targets import Targets
from imagine.taxonomies.tree import LabelTree
from imagine.training.corpus import held_out_for_gate
from imagine.training.fine_tuning import TextTargets, fine_tune, fit_head
from imagine.training.junk_texts import junk_text

_JUNK_SHARE = 0.05
_TITLE_WEIGHT = 0.3


class TunedText(NamedTuple):
    head: TextHead
    held_out: Tensor  # the books that the encoder has not seen
    vectors: dict[str, Tensor]  # of the texts that it has seen


def train_text_encoder(encoders: Encoders, books: Sequence[Book], targets: Targets, tree: LabelTree) -> TunedText:
    config, width = encoders.config, encoders.text.width
    held_out = held_out_for_gate(books, targets, config.phases.gate_share)
    torch.manual_seed(config.seed)
    head = TextHead(width, tree)
    return TunedText(head, held_out, tune_text(encoders, head, books, targets, held_out, config.tuning))


def tune_text(
    encoders: Encoders, head: TextHead, books: Sequence[Book], targets: Targets, held_out: Tensor, tuning: TuningConfig
) -> dict[str, Tensor]:
    """Fine-tune the text encoder, or with no epochs fit only its head. Returns the vectors that fine-tuning computed."""
    config, cache = encoders.config, FeatureCache()
    texts, examples = _examples(books, targets, held_out, config.seed)
    if not tuning.epochs:
        unweighted = replace(examples, weight=torch.ones(len(texts)))
        fit_head(head, encoders.text_vectors(texts, cache), unweighted, config.loss)
        return {}
    settings = (part.model_dump_json() for part in (encoders.text.config, tuning, config.loss))
    labels = (array.numpy().tobytes() for array in examples.arrays().values())
    checkpoints = home() / "checkpoints" / digest(encoders.text.identity, str(config.seed), *settings, *texts, *labels)
    states = encoders.frozen_states(texts, cache)
    layers = encoders.text.layers.tuned
    vectors = fine_tune(layers, head, states, examples, tuning, config.loss, config.seed, checkpoints)
    encoders.text = encoders.text.after_tuning()
    return dict(zip(texts, vectors, strict=True))


def _examples(books: Sequence[Book], targets: Targets, held_out: Tensor, seed: int) -> tuple[list[str], TextTargets]:
    """Each book's text, its bare title (so that a missing blurb says nothing of the genre), and some junk."""
    examples: list[tuple[str, int, float]] = []
    for row, book in enumerate(books):
        if book.text and not held_out[row]:
            if book.blurb:
                examples.append((book.text, row, 1.0))
            if title := title_of(book):
                examples.append((title, row, _TITLE_WEIGHT if book.blurb else 2 * _TITLE_WEIGHT))
    real, rng = len(examples), random.Random(seed)
    examples += [(junk_text(rng), 0, 1.0) for _ in range(max(round(_JUNK_SHARE * real), 8))]
    texts, rows, weights = map(list, zip(*examples, strict=True))
    return texts, TextTargets(targets[rows], torch.tensor(weights), torch.arange(len(examples)) >= real)
