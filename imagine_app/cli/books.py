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
    """Import and remove books, and take books, answers and labels out."""


@books.command("import")
@click.argument("file", type=INPUT)
@covers_option
@column_option
@click.option("--preview", is_flag=True, help="Show the first books, the counts and every warning, and import nothing.")
@project_option
def import_(file: Path, covers: Path | None, columns: dict[str, str], preview: bool) -> None:
    """Import a table, an ONIX, MARC, EPUB or Label Studio file, a Calibre library, or a folder or zip of covers or EPUBs."""
    from annotation.exchange.importing import import_file
    from imagine.books.book_file import BookFile

    source = BookFile(file, covers, columns=columns)
    report = import_file(project(), source, preview=preview)
    note(*report.notes, *report.problems())
    if preview:
        first = (
            (r.number, r.book.title[:50], "; ".join(r.book.authors)[:30], bool(r.book.cover)) for r in source.preview()
        )
        print_table(("row", "title", "authors", "cover"), first)
        counts = f"{report.added:,} new, {report.changed:,} changed, {report.known:,} known; {report.covers:,} covers matched"
        return click.echo(f"Preview: {counts}. Nothing is imported. An import would say: {report}")
    click.echo(str(report))
    if not report.counts():
        raise click.exceptions.Exit(1)


@books.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Restore removed books.")
@click.option("--erase", is_flag=True, help="Also erase their texts and covers, for good.")
@project_option
def remove(ids: tuple[str, ...], undo: bool, erase: bool) -> None:
    """Take the books with these ids out of the queues, figures and exports. Their answers are kept."""
    from annotation.books.editing import ids_named, remove_books
    from annotation.books.erasing import erase_books

    if undo and erase:
        raise click.UsageError("Give only one of --undo and --erase.")
    book_ids = ids_named(own := project(), ids)
    count, done = remove_books(own, book_ids, undo), "restored" if undo else "removed"
    if erase:
        count, done = erase_books(own, book_ids), "erased"
    click.echo(f"{count:,} book{'s' * (count != 1)} {done}.")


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
