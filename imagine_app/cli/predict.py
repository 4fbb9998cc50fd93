"""`imagine predict`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine.model.branches import BRANCHES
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
    refuse_overwriting,
)

if TYPE_CHECKING:
    from imagine.books.book_file import BookFile
    from imagine.books.rows import Record, Row


@click.command(cls=Command)
@click.argument("table", type=INPUT, required=False)
@click.option(
    "--out", type=OUTPUT, help="For a TABLE: a .jsonl, .csv, .tsv or .parquet file. By default JSON Lines are printed."
)
@covers_option
@column_option
@click.option("--cover", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--title", default="")
@click.option("--blurb", default="")
@click.option("--author", "authors", multiple=True, help="May be repeated.")
@click.option("--publisher", default="")
@click.option("--language", default="", help="By default it is detected.")
@click.option("--known-category", default="", help="The category, if you know it.")
@click.option("--audience", default="", help="children, young adult or adult, if you know it.")
@model_option
@click.option("--branch", type=click.Choice(BRANCHES), help="Override the gate.")
@click.option(
    "--min-score", type=click.FloatRange(0, 1), help="Give only subjects that reach it, or else their parents that do."
)
@click.option("--ray", metavar="ADDRESS", help="Classify a TABLE on a Ray cluster: its head's HOST:PORT, or auto.")
@json_option
def predict(
    table: Path | None,
    out: Path | None,
    covers: Path | None,
    columns: dict[str, str],
    model: str | None,
    branch: str | None,
    min_score: float | None,
    ray: str | None,
    as_json: bool,
    **fields: Any,
) -> None:
    """Tell the subjects of a TABLE of books, or of one book from any of its fields.

    With --out, the same command goes on where an interrupted one stopped.
    """
    from imagine import load_model
    from imagine.books.book_file import BookFile
    from imagine.books.rows import typed_book

    if table:
        if any(fields.values()):
            raise click.UsageError("Give a TABLE or one book's fields, not both.")
        refuse_overwriting(out, table)
        return _predict_table(BookFile(table, covers, columns=columns), out, model, ray, branch, min_score)
    if out or ray or columns:
        raise click.UsageError("--out, --column and --ray go with a TABLE. For one book, use --json.")
    book = typed_book(**fields)
    prediction = load_model(model).score_one(book).forced(branch).predictions(min_score)[0]
    if as_json or "error" in prediction:
        return print_json(prediction)
    if prediction["category"]:
        click.echo(f"{prediction['category']} ({prediction['category_score']:.0%})")
    for subject in prediction["subjects"]:
        path = subject["path"][subject["path"][:-1][:1] == [prediction["category"]] :]
        click.echo(f"  {subject['score']:4.0%}  {' > '.join(path)}  {' '.join(subject['codes'].values())}".rstrip())
    click.echo(f"by the {prediction['branch']} branch{'; uncertain' * prediction['uncertain']}")
    note(*filter(None, [prediction.get("warning")]))


def _predict_table(
    source: "BookFile",
    out: Path | None,
    model: str | None,
    ray: str | None,
    branch: str | None,
    min_score: float | None,
) -> None:
    from imagine import load_model
    from imagine.books.writers import table_suffix
    from imagine.inference.resuming import journal_for
    from imagine.inference.tables import Tally, classify, write_predictions
    from imagine.model.manifest import read_manifest
    from imagine.model.registry import find_bundle
    from imagine.taxonomies.codes import code_table

    def answering(rows: Iterable["Row"]) -> Iterator["Record"]:
        if not ray:
            return load_model(folder).stream(rows, branch, min_score)
        from imagine.inference.ray_cluster import answers_on_ray

        return answers_on_ray(ray, load_model, folder, rows, branch=branch, min_score=min_score)

    if out:
        table_suffix(out)
    tally, manifest = Tally(note), read_manifest(folder := find_bundle(model))
    codes = code_table(manifest.taxonomy)
    total = sum(1 for _ in source)  # also finds a damaged file before any time is spent on it
    note(*source.notes())
    if out:
        with journal_for(out, f"{manifest.version} {branch} {min_score} {codes.rows}") as journal:
            write_predictions(out, classify(journal.around(answering), source, total, tally))
        if journal.reused:
            note(f"{journal.reused:,} answers were kept from an interrupted run.")
    else:
        for _, answer in classify(answering, source, total, tally):
            print_json(answer, indent=None)
    note(str(tally))
    if not tally.classified:
        raise click.exceptions.Exit(1)
