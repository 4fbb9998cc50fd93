"""`imagine augment`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from imagine_app.cli.common import INPUT, OUTPUT, Command, column_option, note, refuse_overwriting, store
from imagine_app.cli.train import Paths, labelled


@click.command(cls=Command, context_settings={"show_default": True})
@click.argument("tables", type=INPUT, nargs=-1, required=True)
@click.option("--out", type=OUTPUT, required=True, help="The table of new rows: .jsonl, .csv, .tsv or .parquet.")
@click.option("--taxonomy", metavar="FILE", help="TOML or a table; or books (the default), movies or bookcover30.")
@click.option("--target", type=click.IntRange(2), default=50, help="Labels with fewer books than this get new rows.")
@click.option("--per-book", type=click.IntRange(1), default=3, help="The most rows from one book.")
@click.option(
    "--text-model",
    metavar="NAME",
    default="HuggingFaceTB/SmolLM2-360M-Instruct",
    help="An instruction model or its folder, which paraphrases blurbs. Empty for none.",
)
@click.option(
    "--cover-model", metavar="NAME", default="", help="A diffusers pipeline or its folder, which varies covers."
)
@click.option("--strength", type=click.FloatRange(0.05, 1), default=0.4, help="How far covers are changed.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--project", metavar="NAME", help="Also put the rows into this project, for people to label them blind.")
@column_option
def augment(
    tables: Paths, out: Path, taxonomy: str | None, project: str | None, columns: dict[str, str], **settings: Any
) -> None:
    """Write extra training rows for the thin labels of labelled TABLES.

    The same command goes on where an interrupted one stopped.
    """
    from annotation.exchange.importing import import_books
    from annotation.projects.directory import find_project
    from imagine.books.book_file import BookFile
    from imagine.taxonomies.reading import load_taxonomy
    from imagine.training.generation import augment as generation

    refuse_overwriting(out, *tables)
    checkers, labels = project and find_project(store(), project), load_taxonomy(taxonomy)
    summary = generation.augment(
        labelled(tables, labels, columns), labels, generation.GenerationSettings(**settings), out
    )
    if summary.reused:
        note(f"{summary.reused:,} rows were kept from an interrupted run.")
    click.echo(str(summary))
    if not summary.written:
        raise click.exceptions.Exit(1)
    if checkers:
        rows = (replace(row, book=replace(row.book, category="", genres=(), subgenres=None)) for row in BookFile(out))
        click.echo(f"{checkers.name}: {import_books(checkers, rows, out.name)}")
