"""`imagine train` and `imagine evaluate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine_app.cli.common import (
    INPUT,
    OUTPUT,
    Command,
    column_option,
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
    from imagine.taxonomies.taxonomy import Taxonomy
    from imagine.training.corpus import Split

Paths = tuple[Path, ...]


def labelled(tables: Paths, taxonomy: Taxonomy, columns: dict[str, str], covers: Path | None = None) -> list[Book]:
    from imagine.books.book_file import BookFile, labelled_books

    books = []
    for table in tables:
        found, problems = labelled_books(source := BookFile(table, covers, columns=columns), taxonomy)
        note(*(f"{table.name}: {problem}" for problem in (*source.notes(), *problems)))
        books += found
    return books


def _print_figures(figures: dict[str, Any]) -> None:
    subsets = {name.replace("_", " "): row for name, row in {"all": figures, **figures["subsets"]}.items()}
    subsets |= {f"{name}: sub-genres": row["subgenres"] for name, row in subsets.items() if "subgenres" in row}
    columns = ("books", "level1", "micro_f1", "interval", "macro_f1", "precision", "recall")
    print_table(
        ("", "books", "level 1", "micro-F1", "95% interval", "macro-F1", "precision", "recall"),
        (
            [name, *map({**row, "interval": "{} to {}".format(*row["interval"])}.get, columns)]
            for name, row in subsets.items()
        ),
    )
    click.echo()
    header = ("minimum score", "% of subjects right", "% of books with one", "with a sub-genre")
    print_table(header, (row.values() for row in figures["coverage"]))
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
        click.option("--valid", type=INPUT, help="The table on which scores are calibrated and thresholds chosen."),
        click.option(
            "--partial-valid", type=INPUT, multiple=True, help="A partly labelled table for calibration only."
        ),
        click.option(
            "--taxonomy", metavar="FILE", help="TOML or a table; or books (the default), movies or bookcover30."
        ),
        column_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def read_split(
    tables: Paths,
    partial: Paths,
    valid: Path | None,
    partial_valid: Paths,
    taxonomy: str | None,
    columns: dict[str, str],
    needs_valid: bool = True,
) -> Split:
    from imagine.taxonomies.reading import load_taxonomy

    labels = load_taxonomy(taxonomy)
    if not valid and needs_valid:
        raise click.UsageError("Missing option '--valid'.")
    books = [labelled(given, labels, columns) for given in (tables, (valid,) if valid else (), partial, partial_valid)]
    from imagine.training.corpus import Split

    return Split(labels, *books)


@click.command(cls=Command)
@split_options
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new folder for the bundle.")
@click.option("--recipe", metavar="NAME", help="One of `imagine recipes`; by default imagine.")
@click.option("--config", type=INPUT, help="A TOML file of encoders and training settings, on top of the recipe's.")
@click.option("--quick", is_flag=True, help="For an own scheme, from few books, in seconds: no encoder is fine-tuned.")
def train(out: Path, recipe: str | None, config: Path | None, quick: bool, **tables: Any) -> None:
    """Train a model on labelled TABLES. If it is interrupted, the same command goes on from its checkpoints.

    For an own --taxonomy it builds on the shipped model, and --valid is optional. With --recipe or --config, or for
    the included books taxonomy, it starts from the pretrained encoders.
    """
    if quick and (recipe or config):
        raise click.UsageError("--quick builds on the shipped model, so it takes no --recipe or --config.")
    if quick or not (recipe or config or tables["taxonomy"] in {None, "books"}):
        split = read_split(**tables, needs_valid=False)
        from imagine.own_scheme.training import train_scheme

        manifest = train_scheme(split, out, fine_tune=not quick)
    else:
        from imagine.config import read_config_changes
        from imagine.recipes.catalogue import recipe_config

        settings, split = recipe_config(recipe or "imagine", read_config_changes(config)), read_split(**tables)
        from imagine.recipes.training import train_recipe

        if not (trained := train_recipe(split, settings, out)):
            return
        manifest = trained
    click.echo(f"Saved {manifest.version} in {out}, trained on {manifest.books:,} books.")
    if tables["valid"]:
        click.echo(f"On {tables['valid'].name}:\n")
        _print_figures(manifest.figures["validation"])


@click.command(cls=Command)
@click.argument("table", type=INPUT)
@covers_option
@column_option
@model_option
@json_option
@click.option("--report", type=OUTPUT, help="Write the inspector's charts as one offline HTML file.")
@click.option("--per-book", type=OUTPUT, help="Write a table of each book's true subjects beside all three branches'.")
@click.option("--record", is_flag=True, help="Store the aggregate figures in the model's bundle.")
@click.option(
    "--damage",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Add curves against damage, on N books with a cover and a blurb.",
)
def evaluate(
    table: Path,
    covers: Path | None,
    columns: dict[str, str],
    model: str | None,
    as_json: bool,
    report: Path | None,
    per_book: Path | None,
    record: bool,
    damage: int,
) -> None:
    """Score a model on a labelled TABLE."""
    from imagine import load_model
    from imagine.books.writers import table_suffix, write_table
    from imagine.evaluation.inspection import PER_BOOK_COLUMNS, Inspection
    from imagine.evaluation.what_if import damage_curves
    from imagine.features.cache import FeatureCache
    from imagine.inference.gated_model import GatedModel
    from imagine.model.manifest import record_figures
    from imagine.model.registry import find_bundle
    from imagine.own_scheme.bundle import load_servable_model

    refuse_overwriting(report, table)
    if per_book:
        refuse_overwriting(per_book, table)
        table_suffix(per_book)
    loaded = load_servable_model(find_bundle(model)) if damage else load_model(model)
    given = labelled((table,), loaded.taxonomy, columns, covers)
    if not (books := [book for book in given if not book.is_generated]):
        raise click.ClickException(f"{table.name} has only generated rows, and a model is never scored on those.")
    if len(books) < len(given):
        note(f"{len(given) - len(books):,} generated rows are left out.")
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
        record_figures(find_bundle(model), {"evaluation": evaluation})
    if per_book:
        write_table(per_book, PER_BOOK_COLUMNS, inspection.per_book())
    if report:
        from imagine_app.ui.charts.report import write_report

        write_report(report, evaluation, inspection.points())
    (print_json if as_json else _print_figures)(inspection.summary | curves)
