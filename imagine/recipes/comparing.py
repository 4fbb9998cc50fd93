"""`imagine compare`: recipes trained on one split and scored on one table."""

import time
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from statistics import stdev

import numpy as np

from imagine import Book, load_model
from imagine.config import Config
from imagine.errors import InputError
from imagine.evaluation.comparison import compare, interval
from imagine.evaluation.metrics import Truth, f1, headline, label_matrices, label_names, percent, single_label
from imagine.features.cache import FeatureCache, digest
from imagine.files import atomically
from imagine.inference.classifier import Classifier
from imagine.model.manifest import MANIFEST, Manifest, read_manifest
from imagine.recipes.catalogue import recipes
from imagine.recipes.results import Result
from imagine.recipes.sources import BY_COVER_ENCODER, BY_TEXT_ENCODER
from imagine.recipes.training import Split, train
from imagine.training.processes import team

_TIMED_BOOKS = 8
_UNPINNED = {"cover": {"revision"}, "text": {"revision"}}


def _claim(out: Path, split: Split) -> None:
    """Bundles are reused only for the books that they were trained on."""
    tables = (digest(*map(repr, books)) for books in (split.books, split.valid, split.partial))
    mark, own = out / "split.txt", digest(split.taxonomy.model_dump_json(), *tables)
    if not mark.exists():
        with atomically(mark) as scratch:
            scratch.write_text(own)
    if mark.read_text() != own:
        raise InputError(
            f"{out} holds a comparison on other training books or another taxonomy. Choose another folder."
        )


class Comparison:
    """Complete books are those with a cover and a blurb, which every recipe can read; with none, all books."""

    def __init__(self, split: Split, test: Sequence[Book], out: Path) -> None:
        if team().num_processes > 1:
            raise InputError("`imagine compare` runs as one process. Use `imagine train` with several.")
        _claim(out, split)
        self.split, self.test, self.out, self.truth = split, test, out, Truth.of(test, split.taxonomy)
        complete = np.array([bool(book.cover and book.blurb) for book in test])
        self.complete = np.flatnonzero(complete if complete.any() else ~complete)
        self._first: np.ndarray | None = None

    def bundles(self, config: Config, seeds: int) -> Iterator[Path]:
        """A recipe's bundle for each seed, and for further seeds that are there. Only the missing ones are trained."""
        for seed in count(config.seed):
            folder, seeded = self.out / config.recipe / f"seed-{seed}", config.model_copy(update={"seed": seed})
            if (folder / MANIFEST).exists():
                if read_manifest(folder).config.model_dump(exclude=_UNPINNED) != seeded.model_dump(exclude=_UNPINNED):
                    raise InputError(f"{folder} was trained with other settings. Delete it, or choose another folder.")
            elif seed < config.seed + seeds:
                train(self.split, seeded, folder)
            else:
                return
            yield folder

    def result(self, config: Config, seeds: int) -> Result:
        """The first seed's figures. `gain` is over the first recipe that was scored, on the complete books."""
        taxonomy, rows = self.split.taxonomy, self.complete
        model, *others = map(load_model, list(self.bundles(config, seeds)))
        outputs, *repeats = (each.score(self.test, FeatureCache()) for each in (model, *others))
        true, said = label_matrices(outputs, self.truth)
        self._first = said if self._first is None else self._first
        against = compare(true[rows], self._first[rows], said[rows], label_names(taxonomy))
        by_seed = [percent(f1(true[rows], label_matrices(each, self.truth)[1][rows])) for each in (outputs, *repeats)]
        return {
            "recipe": config.recipe,
            **headline(outputs, self.truth),
            **(single_label(outputs, self.truth) if taxonomy.max_genres == 1 else {}),
            "interval": interval(true, said),
            "answered": int((~outputs.empty).sum()),
            "complete_books": len(rows),
            "complete_f1": against["second"],
            "complete_interval": interval(true[rows], said[rows]),
            "gain": against["gain"],
            "gain_interval": against["interval"],
            "seeds": len(by_seed),
            "seed_spread": round(stdev(by_seed), 2) if others else None,
            "ms_per_book": _milliseconds(model, [self.test[row] for row in rows[:_TIMED_BOOKS]]),
            "trained_on": model.manifest.books,
            "encoders": _encoders(model.manifest),
            "about": recipes()[config.recipe].about,
            "published": recipes()[config.recipe].published,
        }


def _milliseconds(model: Classifier, books: Sequence[Book]) -> float:
    model.predict(books[:1])
    start = time.perf_counter()
    model.predict(books)
    return round(1000 * (time.perf_counter() - start) / len(books), 1)


def _encoders(manifest: Manifest) -> str:
    config, shape = manifest.config, manifest.shape
    inputs = set(shape.inputs or (("cover", "text") if shape.cover else ("text",)))
    cover, text = (Path(encoder.name).name for encoder in (config.cover, config.text))
    cut = f", on {config.data.most_covers:,} covers" if config.data.most_covers else ""
    used = {
        f"{cover} (frozen{cut})": inputs & BY_COVER_ENCODER,
        f"{text} ({'tuned' if config.tuning.epochs else 'frozen'})": inputs & BY_TEXT_ENCODER,
        f"{text} (word embeddings)": inputs & {"typography"},
    }
    return ", ".join(name for name, reads in used.items() if reads)
