"""`imagine enrich`."""

from dataclasses import astuple
from pathlib import Path

import click

from imagine_app.cli.common import INPUT, OUTPUT, Command, column_option, covers_option, note, project, project_name
from imagine_app.cli.predictor import Predictor, predictor_options


@click.command(cls=Command)
@click.argument("file", type=INPUT)
@click.option("--out", type=OUTPUT, required=True, help="The file to write, of the same kind as FILE.")
@covers_option
@column_option
@predictor_options
def enrich(file: Path, out: Path, covers: Path | None, columns: dict[str, str], predictor: Predictor) -> None:
    """Write a copy of a table, an ONIX or a MARC FILE with only subjects added.

    They are the model's, or with --project that project's final labels. The same command goes on where an
    interrupted one stopped.
    """
    from imagine.books import enrich as library
    from imagine.books.book_file import BookFile

    source = BookFile(file, covers, columns=columns)
    if project_name() is not None:
        from annotation.exchange.enriching import enrich_file

        if any(value not in {None, False} for value in astuple(predictor)):
            raise click.UsageError(
                "With --project, the subjects are the final labels, so the model's options do not apply."
            )
        summary = enrich_file(project(), source, out, note)
    else:
        with predictor.resuming(out) as predict:
            summary = library.enrich(source, out, predict, note, predictor.codes().schemes)
    click.echo(str(summary))
    if summary.failed == summary.books:
        raise click.exceptions.Exit(1)
