"""`imagine train` and `imagine evaluate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine_app.cli.common import (
    INPUT,
    OUTPUT,
    Command,
    covers_option,
    json_option,
    model_option,
    note,
    print_json,
    print_table,
    refuse_overwriting,
)

if TYPE_CHECKING:
    from imagine import Book
    from imagine.recipes.training import Split
    from imagine.taxonomies.taxonomy import Taxonomy


def labelled(tables: tuple[Path, ...], taxonomy: "Taxonomy", covers: Path | None = None) -> list["Book"]:
    from imagine.books.book_file import BookFile, labelled_books

    books = []
    for table in tables:
        found, problems = labelled_books(BookFile(table, covers), taxonomy)
        note(*(f"{table.name}: {problem}" for problem in problems))
        books += found
    return books


def _print_figures(figures: dict[str, Any]) -> None:
    columns = ("books", "level1", "micro_f1", "macro_f1")
    subsets = {"all": figures, **figures["subsets"]}
    print_table(
        ("", "books", "level 1", "micro-F1", "macro-F1"),
        ([name.replace("_", " "), *map(row.get, columns)] for name, row in subsets.items()),
    )
    click.echo()
    level2 = figures["level2"]
    print_table(
        ("level 2", *level2),
        ([metric.replace("_", " "), *(row[metric] for row in level2.values())] for metric in level2["all"]),
    )
    click.echo(f"\ncalibration error {figures['calibration_error']}")
    lines = {
        "single label": {k: figures[k] for k in ("top1", "top3", "mcc") if k in figures},
        "level-1 F1": figures["level1_f1"],
    }
    for heading, values in (
        lines | {"routes": figures["routes"], "micro-F1 with cover and text": figures["gate"]}
    ).items():
        if values:
            click.echo(f"{heading}: {', '.join(f'{name} {value}' for name, value in values.items())}")


def split_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.argument("tables", type=INPUT, nargs=-1, required=True),
        click.option(
            "--partial",
            type=INPUT,
            multiple=True,
            help="A table whose listed genres hold, but whose missing ones may hold too.",
        ),
        click.option(
            "--valid", type=INPUT, required=True, help="The table on which scores are calibrated and thresholds chosen."
        ),
        click.option("--taxonomy", metavar="FILE", help="A TOML file, or books (the default), movies or bookcover30."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def read_split(tables: tuple[Path, ...], partial: tuple[Path, ...], valid: Path, taxonomy: str | None) -> "Split":
    from imagine.taxonomies.taxonomy import load_taxonomy

    labels = load_taxonomy(taxonomy)
    books = [labelled(given, labels) for given in (tables, (valid,), partial)]
    from imagine.recipes.training import Split

    return Split(labels, *books)


@click.command(cls=Command)
@split_options
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new folder for the bundle.")
@click.option("--recipe", default="imagine", metavar="NAME", help="One of `imagine recipes`.", show_default=True)
@click.option("--config", type=INPUT, help="A TOML file of encoders and training settings, on top of the recipe's.")
def train(out: Path, recipe: str, config: Path | None, **tables: Any) -> None:
    """Train a model on labelled TABLES. If it is interrupted, the same command goes on from its checkpoints."""
    from imagine.config import read_settings
    from imagine.recipes.catalogue import recipe_config

    settings, split = recipe_config(recipe, read_settings(config)), read_split(**tables)
    from imagine.recipes import training

    manifest = training.train(split, settings, out)
    if not manifest:
        return
    click.echo(f"Saved {manifest.version} in {out}. On {tables['valid'].name}:\n")
    _print_figures(manifest.figures["validation"])


@click.command(cls=Command)
@click.argument("table", type=INPUT)
@covers_option
@model_option
@json_option
@click.option("--report", type=OUTPUT, help="Write the inspector's charts as one offline HTML file.")
@click.option("--record", is_flag=True, help="Store the aggregate figures in the model's bundle.")
@click.option(
    "--damage",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Add curves against damage, on N books with a cover and a blurb.",
)
def evaluate(
    table: Path, covers: Path | None, model: str | None, as_json: bool, report: Path | None, record: bool, damage: int
) -> None:
    """Score a model on a labelled TABLE."""
    from imagine import load_model
    from imagine.evaluation.inspection import Inspection
    from imagine.evaluation.what_if import damage_curves
    from imagine.features.cache import FeatureCache
    from imagine.inference.gated_model import GatedModel, load_gated_model
    from imagine.model.manifest import write_manifest
    from imagine.model.registry import find_bundle

    refuse_overwriting(report, table)
    loaded = load_gated_model(find_bundle(model)) if damage else load_model(model)
    books = labelled((table,), loaded.taxonomy, covers)
    inspection = Inspection(books, loaded.score(books, FeatureCache()))
    complete = inspection.complete_books(damage)
    curves = (
        {"damage": damage_curves(loaded, complete, loaded.taxonomy)}
        if complete and isinstance(loaded, GatedModel)
        else {}
    )
    evaluation = {
        "table": table.name,
        "model": loaded.version,
        "summary": inspection.summary,
        "views": inspection.views | curves,
    }
    if record:
        manifest = loaded.manifest
        write_manifest(
            find_bundle(model), manifest.model_copy(update={"figures": manifest.figures | {"evaluation": evaluation}})
        )
    if report:
        from imagine_app.ui.charts.report import write_report

        write_report(report, evaluation, inspection.points())
    (print_json if as_json else _print_figures)(inspection.summary | curves)
