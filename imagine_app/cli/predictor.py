"""The options that choose a model and how it answers, for `predict` and `enrich`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine.model.branches import BRANCHES
from imagine_app.cli.common import model_option, models_folder, note, project_option

if TYPE_CHECKING:
    from imagine.books.book import Book
    from imagine.books.rows import Record, Row
    from imagine.inference.resuming import Answering
    from imagine.taxonomies.codes import CodeTable

_OPTIONS = (
    model_option,
    project_option,
    click.option("--branch", type=click.Choice(BRANCHES), help="Override the gate."),
    click.option(
        "--min-score",
        type=click.FloatRange(0, 1),
        help="Give only subjects that reach it, or else their parents that do.",
    ),
    click.option("--read-all", is_flag=True, help="Read every cover, even where the text is sure."),
    click.option("--ray", metavar="ADDRESS", help="Classify a file on a Ray cluster: its head's HOST:PORT, or auto."),
)


@dataclass(frozen=True)
class Predictor:
    """A field for each of the options. The model is loaded when the first book is asked for."""

    model: str | None
    branch: str | None
    min_score: float | None
    read_all: bool
    ray: str | None

    @cached_property
    def folder(self) -> Path:
        from imagine.model.registry import find_bundle

        return find_bundle(self.model, models_folder())

    def codes(self) -> "CodeTable":
        from imagine.model.manifest import read_manifest
        from imagine.taxonomies.codes import code_table

        return code_table(read_manifest(self.folder).taxonomy)

    @property
    def options(self) -> dict[str, Any]:
        return {"branch": self.branch, "min_score": self.min_score, "read_all": self.read_all}

    def one(self, book: "Book") -> "Record":
        from imagine import load_model

        return load_model(self.folder).predict_one(book, **self.options)

    def stream(self, rows: Iterable["Row"]) -> Iterator["Record"]:
        from imagine import load_model

        if not self.ray:
            return load_model(self.folder).stream(rows, **self.options)
        from imagine.inference.ray_cluster import answers_on_ray

        return answers_on_ray(self.ray, load_model, self.folder, rows, **self.options)

    @contextmanager
    def resuming(self, out: Path) -> Iterator["Answering"]:
        """As `stream`, but with the answers that an interrupted run for `out` had given."""
        from imagine.inference.resuming import journal_for
        from imagine.model.manifest import read_manifest

        identity = f"{read_manifest(self.folder).version} {self.options} {self.codes().rows}"
        with journal_for(out, identity) as journal:
            yield journal.around(self.stream)
        if journal.reused:
            note(f"{journal.reused:,} answers were kept from an interrupted run.")


def predictor_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a `predictor`."""

    @wraps(command)
    def with_predictor(**given: Any) -> None:
        predictor = Predictor(**{field.name: given.pop(field.name) for field in fields(Predictor)})
        command(predictor=predictor, **given)

    for option in reversed(_OPTIONS):
        option(with_predictor)
    return with_predictor
