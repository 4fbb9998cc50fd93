"""`imagine train`: labelled books and a recipe's config in, a model bundle out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from imagine.books.book import Book
from imagine.config import Config
from imagine.errors import InputError
from imagine.features.encoders import Encoders
from imagine.model.bundle import require_free, write_bundle
from imagine.model.labels import Labels
from imagine.model.manifest import Manifest
from imagine.recipes.baseline import write_baseline
from imagine.recipes.fitting import fit_baseline
from imagine.recipes.learning import learn_sources
from imagine.recipes.sources import BY_TEXT_ENCODER, Sources
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.training.corpus import fewer, with_fewer_covers
from imagine.training.pipeline import assemble, prepare
from imagine.training.processes import team
from imagine.training.text_stage import learn_text

MIN_BOOKS = 10


@dataclass(frozen=True)
class Split:
    taxonomy: Taxonomy
    books: Sequence[Book]
    valid: Sequence[Book]
    partial: Sequence[Book] = ()  # a listed genre holds, but a missing one may hold too


def train(split: Split, config: Config, out: Path) -> Manifest | None:
    """Run again, it goes on where it stopped. Of several processes, all but the first help to fine-tune and return None."""
    require_free(out)
    partial = split.partial if config.data.partial else ()
    most = config.data.most_books
    books, partial, valid = fewer(split.books, most), fewer(partial, most), fewer(split.valid, most // 4)
    if len(everything := books + partial) < MIN_BOOKS or not valid:
        raise InputError(
            f"Training needs at least {MIN_BOOKS} labelled books, and a validation table with at least one."
        )
    labels = Labels.of(everything, split.taxonomy, range(len(books), len(everything)))
    leads, encoders, baseline = team().is_main_process, Encoders(config), config.baseline
    tunes = not baseline or (config.tuning.epochs and BY_TEXT_ENCODER.intersection(baseline.inputs))
    tuned = learn_text(encoders, everything, labels, split.taxonomy) if tunes else None
    if not leads:
        return None
    everything = with_fewer_covers(everything, config.data.most_covers)
    if baseline:
        sources = Sources(baseline, encoders, {})
        features = learn_sources(sources, everything, labels, split.taxonomy, tuned.vectors if tuned else {})
        return write_baseline(fit_baseline(sources, features, labels, valid, split.taxonomy), out)
    assert tuned
    prepared = prepare(everything, labels, valid, split.taxonomy, encoders, tuned)
    return write_bundle(assemble(prepared, split.taxonomy, config), out)
