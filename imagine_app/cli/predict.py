"""`imagine predict`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from imagine.model.branches import BRANCHES
from imagine_app.cli.common import (
    INPUT,
    OUTPUT,
    Command,
    covers_option,
    json_option,
    model_option,
    note,
    print_json,
    refuse_overwriting,
)

if TYPE_CHECKING:
    from imagine.books.rows import Record, Row


@click.command(cls=Command)
@click.argument("table", type=INPUT, required=False)
@click.option(
    "--out", type=OUTPUT, help="For a TABLE: a .jsonl, .csv, .tsv or .parquet file. By default JSON Lines are printed."
)
@covers_option
@click.option("--cover", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--title", default="")
@click.option("--blurb", default="")
@click.option("--author", "authors", multiple=True, help="May be repeated.")
@click.option("--publisher", default="")
@model_option
@click.option("--branch", type=click.Choice(BRANCHES), help="Override the gate.")
@click.option("--ray", metavar="ADDRESS", help="Classify a TABLE on a Ray cluster: its head's HOST:PORT, or auto.")
@json_option
def predict(
    table: Path | None,
    out: Path | None,
    covers: Path | None,
    cover: Path | None,
    title: str,
    blurb: str,
    authors: tuple[str, ...],
    publisher: str,
    model: str | None,
    branch: str | None,
    ray: str | None,
    as_json: bool,
) -> None:
    """Tell the genres of a TABLE of books, or of one book from any of its fields.

    With --out, the same command goes on where an interrupted one stopped.
    """
    from imagine import load_model
    from imagine.books.rows import typed_book

    if table:
        if cover or title or blurb or authors or publisher:
            raise click.UsageError("Give a TABLE or one book's fields, not both.")
        refuse_overwriting(out, table)
        return _predict_table(table, covers, out, model, branch, ray)
    if out or ray:
        raise click.UsageError("--out and --ray go with a TABLE. For one book, use --json.")
    book = typed_book(cover, title, blurb, authors, publisher)
    prediction = load_model(model).score_one(book).forced(branch).predictions()[0]
    if as_json or "error" in prediction:
        return print_json(prediction)
    if prediction["category"]:
        click.echo(f"{prediction['category']} ({prediction['category_score']:.0%})")
    for genre in prediction["genres"]:
        click.echo(f"  {prediction['scores'][genre]:4.0%}  {genre}")
    click.echo(
        f"by the {prediction['branch']} branch{'; uncertain: the input says too little' if prediction['uncertain'] else ''}"
    )


def _predict_table(
    table: Path, covers: Path | None, out: Path | None, model: str | None, branch: str | None, ray: str | None
) -> None:
    from imagine import load_model
    from imagine.books.book_file import BookFile
    from imagine.books.writers import json_line, table_suffix
    from imagine.inference.resuming import journal_for
    from imagine.inference.tables import Tally, classify, write_predictions
    from imagine.model.manifest import read_manifest
    from imagine.model.registry import find_bundle

    def answering(rows: Iterable["Row"]) -> Iterator["Record"]:
        if not ray:
            return load_model(folder).stream(rows, branch)
        from imagine.inference.ray_cluster import answers_on_ray

        return answers_on_ray(ray, folder, branch, rows)

    if out:
        table_suffix(out)
    source, tally, manifest = BookFile(table, covers), Tally(note), read_manifest(folder := find_bundle(model))
    total = sum(1 for _ in source)  # also finds a damaged file before any time is spent on it
    if out:
        with journal_for(out, f"{manifest.version} {branch}") as journal:
            write_predictions(out, classify(journal.around(answering), manifest.taxonomy, source, total, tally))
        if journal.reused:
            note(f"{journal.reused:,} answers were kept from an interrupted run.")
    else:
        for _, answer in classify(answering, manifest.taxonomy, source, total, tally):
            click.echo(json_line(answer), nl=False)
    note(str(tally))
    if not tally.classified:
        raise click.exceptions.Exit(1)
