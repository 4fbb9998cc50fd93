"""Training an own scheme's model on labelled books: the regression, its calibration, and last the text encoder."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from imagine.books.book import Book, work_fraction, work_key
from imagine.config import TuningConfig
from imagine.encoders.text import TextEncoder
from imagine.errors import InputError
from imagine.evaluation.metrics import summary
from imagine.features.cache import FeatureCache
from imagine.features.encoders import Encoders
from imagine.model.bundle import require_free
from imagine.model.decisions import scores_given_category
from imagine.model.layers import TextHead
from imagine.model.manifest import Manifest, now
from imagine.model.targets import Targets
from imagine.own_scheme.bundle import model_for_taxonomy, write_scheme_model
from imagine.own_scheme.calibration import Calibration, given_parents
from imagine.own_scheme.examples import corrected, fit_examples
from imagine.own_scheme.model import FineTuned, Learned, OwnSchemeModel
from imagine.own_scheme.signals import Signals
from imagine.progress import track
from imagine.taxonomies.taxonomy import Labels
from imagine.training.corpus import Split
from imagine.training.thresholds import best_thresholds

MIN_BOOKS_TO_FINE_TUNE = 500
_CHUNK = 512
_CALIBRATION_CELLS = 3_000_000  # books times nodes
_UNSEEN_SHARE, _MOST_UNSEEN = 0.15, 2000  # of the books, kept from fine-tuning to weigh its head by
_TUNING = TuningConfig(epochs=3, learning_rate=1e-4, head_learning_rate=1e-3)


def _signals(model: OwnSchemeModel, books: Sequence[Book]) -> Signals:
    """Each book as the branch that the gate chose reads it."""
    parts, starts = [], range(0, len(books), _CHUNK)
    for start in track(starts, "Reading the books", len(starts)):
        output = model.base_output(encoded := model.encode(books[start : start + _CHUNK], FeatureCache()))
        parts.append(model.signals(encoded, output, np.arange(len(output)), output.route))
    return Signals.concatenate(parts)


def _fine_tune(model: OwnSchemeModel, books: Sequence[Book], targets: Targets, unseen: Tensor) -> FineTuned:
    """It starts from the shipped layers, with a head that was first fitted to them as they are."""
    from imagine.training.text_stage import tune_text

    shipped = model.base.encoders.text
    encoders = Encoders(model.manifest.config, TextEncoder(shipped.config, shipped.tuned_weights, shipped.identity))
    torch.manual_seed(model.manifest.config.seed)
    head = TextHead(shipped.width, model.taxonomy.tree)
    for tuning in (TuningConfig(epochs=0), _TUNING):
        tune_text(encoders, head, books, targets, unseen, tuning)
    return FineTuned(encoders.text, head)


def _calibration_rows(books: Sequence[Book]) -> torch.Tensor:
    """In a fixed random order. A generated row and its source give each other away, so they serve only if no other book does."""
    augmented = {work_key(book) for book in books if book.is_generated}
    rows = [row for row, book in enumerate(books) if work_key(book) not in augmented]
    rows = rows or [row for row, book in enumerate(books) if not book.is_generated] or list(range(len(books)))
    return torch.tensor(sorted(rows, key=lambda row: work_fraction(books[row], "calibration")))


def train_on_books(
    model: OwnSchemeModel, books: Sequence[Book], partial_rows: Collection[int] = (), fine_tune: bool = False
) -> OwnSchemeModel:
    """`model` with what these books teach, in place of anything that it had learned. Too few are not fine-tuned on."""
    if not books:
        raise InputError("Training needs at least one labelled book.")
    model, taxonomy, config = model.with_learned(None), model.taxonomy, model.manifest.config
    tree, labels, targets = taxonomy.tree, Labels.of(books, taxonomy), Targets.of(books, taxonomy, partial_rows)
    weights = replace(targets, observed=torch.from_numpy(labels.known)).weights(config.loss.partial_weight)
    nodes = (targets.nodes.any(0) & torch.from_numpy((tree.level > 0) | (tree.category_count > 1))).nonzero()[:, 0]
    signals = _signals(model, books)
    scores = model.raw_scores(signals)
    errors = ((targets.nodes - config.scheme.description_share * scores) * weights)[:, nodes]
    examples, left_out = fit_examples(signals, nodes, errors, model.bundle.memory["typical.scores"], config.scheme)
    scores = corrected(scores, nodes, left_out, tree, config.scheme)

    learned = Learned(examples, Calibration(tree), torch.full((len(tree),), config.scheme.threshold))
    rows = _calibration_rows(books)[: _CALIBRATION_CELLS // len(tree)]
    by_head = None
    if fine_tune and len(books) >= MIN_BOOKS_TO_FINE_TUNE:
        rows = rows[: min(round(_UNSEEN_SHARE * len(books)), _MOST_UNSEEN)]
        learned.fine_tuned = _fine_tune(model, books, targets, torch.isin(torch.arange(len(books)), rows))
        model = model.with_learned(learned)
        by_head = model.head_logits(_signals(model, [books[row] for row in rows.tolist()]), scores[rows])
    # Nodes without a book are left out: their lack of true cases shows only which books were labelled first.
    counted = weights[rows] * torch.isin(torch.arange(len(tree)), nodes)
    learned.calibration.fit(scores[rows], by_head, targets.nodes[rows], counted)
    if len(rows) >= config.scheme.calibration_books:
        calibrated = given_parents(learned.calibration(scores[rows], by_head).detach(), tree).numpy()
        thresholds = best_thresholds(scores_given_category(calibrated, tree), labels[rows.numpy()], taxonomy)
        learned.thresholds = torch.from_numpy(thresholds).float()
    return model.with_learned(learned, books=len(books), created=now(), figures={})


def train_scheme(split: Split, out: Path, fine_tune: bool) -> Manifest:
    """It calibrates on its own training books, each left out in turn, so the validation books are only reported on."""
    require_free(out)
    books = [*split.books, *split.partial, *split.partial_valid]
    model = train_on_books(model_for_taxonomy(split.taxonomy), books, range(len(split.books), len(books)), fine_tune)
    if split.valid:
        figures = summary(model.score(split.valid, FeatureCache()), Labels.of(split.valid, split.taxonomy))
        model.manifest = model.manifest.model_copy(update={"figures": {"validation": figures}})
    return write_scheme_model(model, out)
