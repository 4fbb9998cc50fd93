"""`imagine predict`."""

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
    note,
    print_json,
    refuse_overwriting,
)
from imagine_app.cli.predictor import Predictor, predictor_options

if TYPE_CHECKING:
    from imagine.books.book_file import BookFile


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
@predictor_options
@json_option
def predict(
    table: Path | None,
    out: Path | None,
    covers: Path | None,
    columns: dict[str, str],
    predictor: Predictor,
    as_json: bool,
    **fields: Any,
) -> None:
    """Tell the subjects of a TABLE of books, or of one book from any of its fields.

    With --out, the same command goes on where an interrupted one stopped.
    """
    from imagine.books.book_file import BookFile
    from imagine.books.rows import typed_book

    if table:
        if any(fields.values()):
            raise click.UsageError("Give a TABLE or one book's fields, not both.")
        refuse_overwriting(out, table)
        return _predict_table(BookFile(table, covers, columns=columns), out, predictor)
    if out or predictor.ray or columns:
        raise click.UsageError("--out, --column and --ray go with a TABLE. For one book, use --json.")
    prediction = predictor.one(typed_book(**fields))
    if as_json:
        return print_json(prediction)
    if prediction["category"]:
        click.echo(f"{prediction['category']} ({prediction['category_score']:.0%})")
    for subject in prediction["subjects"]:
        path = subject["path"][subject["path"][:-1][:1] == [prediction["category"]] :]
        click.echo(f"  {subject['score']:4.0%}  {' > '.join(path)}  {' '.join(subject['codes'].values())}".rstrip())
    remarks = {
        "cover_skipped": "the cover was not needed",
        "uncertain": "uncertain",
        "estimated": "scores are estimates",
    }
    click.echo(
        "; ".join([f"by the {prediction['branch']} branch", *(v for k, v in remarks.items() if prediction.get(k))])
    )
    note(*filter(None, [prediction.get("warning")]))


def _predict_table(source: BookFile, out: Path | None, predictor: Predictor) -> None:
    from imagine.books.writers import table_suffix
    from imagine.inference.tables import Tally, classify, write_predictions

    if out:
        table_suffix(out)
    predictor.codes()  # a wrong model or code table is reported before the file is read
    tally, total = Tally(note), sum(1 for _ in source)  # also finds a damaged file before any time is spent on it
    note(*source.notes())
    if out:
        with predictor.resuming(out) as answering:
            write_predictions(out, classify(answering, source, total, tally))
    else:
        for _, answer in classify(predictor.stream, source, total, tally):
            print_json(answer, indent=None)
    note(str(tally))
    if tally.estimated:
        note("The scores are estimates, until the model is calibrated on books labelled in this scheme.")
    if not tally.classified:
        raise click.exceptions.Exit(1)
