"""`imagine books`."""

from pathlib import Path
from typing import Any

import click

from imagine_app.cli.common import (
    INPUT,
    OUTPUT,
    Group,
    column_option,
    covers_option,
    note,
    print_table,
    project,
    project_option,
)


@click.group(cls=Group)
def books() -> None:
    """Bring books into the store, and take books, answers and labels out."""


@books.command("import")
@click.argument("file", type=INPUT)
@covers_option
@column_option
@click.option("--preview", is_flag=True, help="Show the column mapping and the first books, and import nothing.")
@project_option
def import_(file: Path, covers: Path | None, columns: dict[str, str], preview: bool) -> None:
    """Import a table, an ONIX, MARC, EPUB or Label Studio file, a Calibre library, or a folder or zip of covers or EPUBs."""
    from imagine.books.book_file import BookFile

    source = BookFile(file, covers, columns=columns)
    if preview:
        first = source.preview()
        note(*source.notes())
        rows = (
            (
                row.number,
                row.book.title[:50],
                "; ".join(row.book.authors)[:30],
                bool(row.book.cover),
                row.error or row.warning,
            )
            for row in first
        )
        return print_table(("row", "title", "authors", "cover", "problem"), rows)
    from annotation.exchange.importing import import_books

    source.preview()  # a file that cannot be read makes no store
    report = import_books(project(), source, file.name)
    note(*source.notes(), *report.problems())
    click.echo(str(report))
    if not report.added + report.known + report.attached:
        raise click.exceptions.Exit(1)


@books.command()
@project_option
def samples() -> None:
    """Add 24 sample books, to try labelling on."""
    from annotation.exchange.importing import import_samples

    click.echo(str(import_samples(project())))


@books.command()
@click.option(
    "--out",
    type=OUTPUT,
    required=True,
    help="Ends in .jsonl, .csv, .tsv or .parquet; for books also .zip, .json (Label Studio) or .mrc.",
)
@click.option("--what", type=click.Choice(["books", "answers", "labels"]), default="books", show_default=True)
@project_option
def export(out: Path, what: Any) -> None:
    """Export the books with all that is known of them, the raw answers, or the final labels."""
    from annotation.exchange import exporting

    click.echo(f"Wrote {exporting.export(project(), what, out, report=note):,} rows to {out}.")
