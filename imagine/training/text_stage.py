"""The first stage of training, and the only one that several processes share: the text encoder learns the labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from imagine.books.book import Book
from imagine.config import Config, TuningConfig
from imagine.environment import home
from imagine.features.cache import FeatureCache, digest
from imagine.features.encoders import Encoders
from imagine.model.labels import Labels
from imagine.model.network import TextHead
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.training.corpus import gate_slice, tuning_texts
from imagine.training.tuning import Examples, fit_head, tune


class Tuned(NamedTuple):
    head: TextHead
    held_out: Tensor  # the books that the encoder has not seen
    vectors: dict[str, Tensor]


def learn_text(encoders: Encoders, books: Sequence[Book], labels: Labels, taxonomy: Taxonomy) -> Tuned:
    config, width = encoders.config, encoders.text.width
    held_out = gate_slice(books, labels, config.phases.gate_share)
    if config.baseline and "title_tokens" in config.baseline.inputs:
        books = [replace(book, blurb="") for book in books]
    torch.manual_seed(config.seed)
    head = TextHead(width, len(taxonomy.categories), len(taxonomy.genres))
    return Tuned(head, held_out, tune_text(encoders, head, books, labels, held_out, config, config.tuning))


def tune_text(
    encoders: Encoders,
    head: TextHead,
    books: Sequence[Book],
    labels: Labels,
    held_out: Tensor,
    config: Config,
    tuning: TuningConfig,
) -> dict[str, Tensor]:
    """Fine-tune the text encoder, or with no epochs fit only its head. Returns the vectors that came of it."""
    corpus, cache = tuning_texts(books, held_out, config.seed), FeatureCache()
    own = labels.take(corpus.rows)
    if not tuning.epochs:
        fit_head(head, encoders.text_vectors(corpus.texts, cache), own, corpus.junk, config.loss)
        return {}
    settings = (part.model_dump_json() for part in (encoders.text.config, tuning, config.loss))
    run = digest(
        encoders.text_identity, str(config.seed), *settings, *corpus.texts, *(part.numpy().tobytes() for part in own)
    )
    examples = Examples(encoders.lower_states(corpus.texts, cache), own, corpus.weight, corpus.junk)
    vectors = tune(
        encoders.text, head, examples, tuning, config.loss, config.seed, home() / "checkpoints" / f"{run}.pt"
    )
    encoders.text_identity = digest(
        *(weight.detach().cpu().numpy().tobytes() for weight in encoders.text.tunable().values())
    )
    return dict(zip(corpus.texts, vectors, strict=True))
