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
from imagine.evaluation.comparison import compare
from imagine.evaluation.metrics import headline, single_label
from imagine.features.cache import FeatureCache
from imagine.files import atomically, digest
from imagine.inference.batch_output import BatchOutput
from imagine.inference.classifier import Classifier
from imagine.model.manifest import MANIFEST, Manifest, read_manifest
from imagine.recipes.catalogue import recipes
from imagine.recipes.inputs import BY_COVER_ENCODER, BY_TEXT_ENCODER
from imagine.recipes.results import Result
from imagine.recipes.training import train_recipe
from imagine.taxonomies.taxonomy import Labels
from imagine.training.corpus import Split
from imagine.training.fine_tuning import processes

_TIMED_BOOKS = 8
_SET_BY_TRAINING = {"cover": {"revision"}, "text": {"revision"}, "words": {"language"}}


def _check_same_split(out: Path, split: Split) -> None:
    """Bundles are reused only for the books that they were trained on."""
    tables = (digest(*map(repr, books)) for books in (split.books, split.valid, split.partial, split.partial_valid))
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
        if processes().num_processes > 1:
            raise InputError("`imagine compare` runs as one process. Use `imagine train` with several.")
        _check_same_split(out, split)
        self.split, self.test, self.out, self.labels = split, test, out, Labels.of(test, split.taxonomy)
        complete = np.array([bool(book.cover and book.blurb) for book in test])
        self.complete = np.flatnonzero(complete if complete.any() else ~complete)
        self._first: BatchOutput | None = None

    def bundles(self, config: Config, seeds: int) -> Iterator[Path]:
        """A recipe's bundle for each seed, and for further seeds that are there. Only the missing ones are trained."""
        for seed in count(config.seed):
            folder, seeded = self.out / config.recipe / f"seed-{seed}", config.model_copy(update={"seed": seed})
            if (folder / MANIFEST).exists():
                if read_manifest(folder).config.model_dump(exclude=_SET_BY_TRAINING) != seeded.model_dump(
                    exclude=_SET_BY_TRAINING
                ):
                    raise InputError(f"{folder} was trained with other settings. Delete it, or choose another folder.")
            elif seed < config.seed + seeds:
                train_recipe(self.split, seeded, folder)
            else:
                return
            yield folder

    def result(self, config: Config, seeds: int) -> Result:
        """The first seed's figures. `gain` is over the first recipe that was scored, on the complete books."""
        taxonomy, rows = self.split.taxonomy, self.complete
        model, *others = map(load_model, list(self.bundles(config, seeds)))
        output, *repeats = (each.score(self.test, FeatureCache()) for each in (model, *others))
        self._first = self._first or output[rows]
        against, overall = compare(self.labels[rows], self._first, output[rows]), headline(output, self.labels)
        complete = [headline(each[rows], self.labels[rows]) for each in (output, *repeats)]
        by_seed = [figures["micro_f1"] for figures in complete]
        return {
            "recipe": config.recipe,
            **{name: value for name, value in overall.items() if name != "subgenres"},
            **(single_label(output, self.labels) if taxonomy.max_genres == 1 else {}),
            "answered": int((~output.inputs.failed).sum()),
            "complete_books": len(rows),
            "complete_f1": against["second"],
            "complete_interval": complete[0]["interval"],
            "gain": against["gain"],
            "gain_interval": against["interval"],
            "seeds": len(by_seed),
            "seed_spread": round(stdev(by_seed), 2) if others else None,
            "ms_per_book": _milliseconds(model, [self.test[row] for row in rows[:_TIMED_BOOKS].tolist()]),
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
