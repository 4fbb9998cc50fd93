"""`imagine enrich`."""

from pathlib import Path

import click

from imagine_app.cli.common import INPUT, OUTPUT, Command, column_option, covers_option, note
from imagine_app.cli.predictor import Predictor, predictor_options


@click.command(cls=Command)
@click.argument("file", type=INPUT)
@click.option("--out", type=OUTPUT, required=True, help="The file to write, of the same kind as FILE.")
@covers_option
@column_option
@predictor_options
def enrich(file: Path, out: Path, covers: Path | None, columns: dict[str, str], predictor: Predictor) -> None:
    """Write a copy of a table, an ONIX or a MARC FILE with only subjects added.

    The same command goes on where an interrupted one stopped.
    """
    from imagine.books import enrich as library
    from imagine.books.book_file import BookFile

    source = BookFile(file, covers, columns=columns)
    with predictor.resuming(out) as predict:
        summary = library.enrich(source, out, predict, note, predictor.codes().schemes)
    click.echo(str(summary))
    if summary.failed == summary.books:
        raise click.exceptions.Exit(1)
