"""A project's books with their final labels, frozen at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from annotation.books.catalogue import BOOKS_WITH_FINAL_LABELS, book_from_row, books_of
from annotation.consensus import final
from annotation.projects.project import Project
from annotation.scheme import current_taxonomy
from annotation.store import schema
from imagine.books.book import Book
from imagine.books.writers import write_table
from imagine.taxonomies.taxonomy import Taxonomy

SNAPSHOT = "labels.jsonl"
_LABELLED_BY_PEOPLE = (schema.label_set.c.genres != "", schema.final.c.source != "model")


@dataclass(frozen=True)
class StoredBook:
    book_id: int
    book: Book
    flagged_uninformative: tuple[bool, bool]  # the cover, and the text
    held_out: bool


@dataclass(frozen=True)
class Snapshot:
    taxonomy: Taxonomy
    entries: Sequence[StoredBook]

    @classmethod
    def take(cls, project: Project, labelled_only: bool = True) -> Snapshot:
        final.refresh(project)
        with project.store.read() as db:
            taxonomy, entries = current_taxonomy(db, project), []
            for row in db.execute(
                BOOKS_WITH_FINAL_LABELS.where(
                    books_of(project), *(_LABELLED_BY_PEOPLE if labelled_only else ())
                ).order_by(schema.book.c.id)
            ):
                book = book_from_row(project.store, row, taxonomy)
                if labelled_only and row.held_out and book.is_generated:  # versions are compared on real books
                    continue
                entries.append(StoredBook(row.id, book, (bool(row.bad_cover), bool(row.bad_text)), row.held_out))
        return cls(taxonomy, entries)

    @property
    def books(self) -> list[Book]:
        return [entry.book for entry in self.entries]

    def write(self, folder: Path) -> None:
        """Ids and labels only: a bundle carries no book's text."""
        records = (
            {
                "id": e.book.id,
                "category": e.book.category,
                "genres": e.book.genres,
                "subgenres": e.book.subgenres,
                "held_out": e.held_out,
                "challenged": e.flagged_uninformative,
            }
            for e in self.entries
        )
        write_table(folder / SNAPSHOT, {}, records)
