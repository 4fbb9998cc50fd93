"""The options that choose a model and how it answers, for `predict` and `enrich`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine.model.branches import BRANCHES
from imagine_app.cli.common import model_option, models_folder, note, project, project_name, project_option

if TYPE_CHECKING:
    from annotation.projects.node_mappings import OwnScheme
    from imagine.books.book import Book
    from imagine.books.rows import Record, Row
    from imagine.inference.classifier import Classifier
    from imagine.inference.resuming import Answering
    from imagine.model.manifest import Manifest
    from imagine.taxonomies.codes import CodeTable

_OPTIONS = (
    model_option,
    project_option,
    click.option("--taxonomy", metavar="FILE", help="Classify into this scheme, TOML or a table, with no training."),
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
    taxonomy: str | None
    branch: str | None
    min_score: float | None
    read_all: bool
    ray: str | None

    @cached_property
    def folder(self) -> Path:
        from imagine.environment import SHIPPED
        from imagine.model.registry import find_bundle

        if self.taxonomy and (self.model or project_name()):
            raise click.UsageError("Give --taxonomy without --model or --project, which have their own.")
        return SHIPPED if self.taxonomy else find_bundle(self.model, models_folder())

    @cached_property
    def manifest(self) -> Manifest:
        from imagine.model.manifest import read_manifest

        return read_manifest(self.folder)

    @cached_property
    def scheme(self) -> OwnScheme | None:
        """The one to answer in, if it is not the model's."""
        if not self.taxonomy and (self.model or project_name() is None):
            return None
        from annotation.projects.node_mappings import OwnScheme, own_scheme
        from imagine.taxonomies.codes import is_qualifier
        from imagine.taxonomies.reading import load_taxonomy

        if not self.taxonomy:
            with (opened := project()).store.read() as db:
                return own_scheme(db, opened, self.manifest)
        taxonomy = load_taxonomy(self.taxonomy)
        if qualifiers := sum(map(is_qualifier, taxonomy.tree.nodes)):
            note(f"{qualifiers:,} of the scheme's nodes are Thema qualifiers, which are not given as subjects.")
        return OwnScheme(taxonomy)

    def codes(self) -> CodeTable:
        from imagine.taxonomies.codes import code_table

        return code_table((self.scheme or self.manifest).taxonomy)

    def _load(self) -> Classifier:
        from imagine import load_model

        if not self.scheme:
            return load_model(self.folder)
        from imagine.own_scheme.bundle import load_servable_model

        return self.scheme.adapt(load_servable_model(self.folder))

    @property
    def options(self) -> dict[str, Any]:
        return {"branch": self.branch, "min_score": self.min_score, "read_all": self.read_all}

    def one(self, book: Book) -> Record:
        return self._load().predict_one(book, **self.options)

    def stream(self, rows: Iterable[Row]) -> Iterator[Record]:
        if not self.ray:
            return self._load().stream(rows, **self.options)
        if self.scheme:
            raise click.UsageError("--ray needs a bundle: give --model, such as one from `imagine train --quick`.")
        from imagine import load_model
        from imagine.inference.ray_cluster import answers_on_ray

        return answers_on_ray(self.ray, load_model, self.folder, rows, **self.options)

    @contextmanager
    def resuming(self, out: Path) -> Iterator[Answering]:
        """As `stream`, but with the answers that an interrupted run for `out` had given."""
        from imagine.inference.resuming import journal_for

        identity = f"{self.manifest.version} {self.scheme and self.scheme.identity} {self.options} {self.codes().rows}"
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
