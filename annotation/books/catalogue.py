"""Reading a project's books: search, filters, one book's history, and the team's progress."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists, select

from annotation.accounts.permissions import Permission, Person
from annotation.books.covers import cover_path
from annotation.books.filters import Filter, books_of, find_ids
from annotation.errors import NotFoundError
from annotation.projects.labels import genre_names, node_names, subgenre_names, with_labels
from annotation.projects.project import Project
from annotation.projects.settings import read_settings
from annotation.scheme import current_taxonomy
from annotation.store import Store
from annotation.store.schema import (
    answer,
    assignment,
    book,
    book_import,
    final,
    imported,
    label_set,
    person,
    revision,
    ruling,
    tally,
)
from imagine.books.book import Book, plain_text
from imagine.taxonomies.taxonomy import Taxonomy

PAGE = 20
MOST_COUNTED = 1000


def display_fields(row: Row[Any]) -> dict[str, Any]:
    """The fields that the screens show of a book."""
    return {
        "id": row.id,
        "title": row.title,
        "authors": row.authors,
        "publisher": row.publisher,
        "blurb": plain_text(row.blurb),
        "cover": bool(row.cover),
        "revision": row.revision,
    }


def book_from_row(store: Store, row: Row[Any], taxonomy: Taxonomy) -> Book:
    """A row of `BOOKS_WITH_FINAL_LABELS` as a `Book`."""
    return Book(
        id=row.record_id,
        title=row.title,
        authors=row.authors,
        publisher=row.publisher,
        isbn=row.isbn,
        blurb=row.blurb,
        cover=cover_path(store, row.cover) if row.cover else None,
        category=row.category or "",
        genres=genre_names(taxonomy, row.genres),
        subgenres=subgenre_names(taxonomy, row.genres) or None,
        language=row.language,
        audience=row.audience,
        known_category=row.known_category,
    )


BOOKS_WITH_FINAL_LABELS = select(
    book,
    label_set.c.category,
    label_set.c.genres,
    final.c.source.label("label_source"),
    final.c.confidence,
    final.c.dispute,
    final.c.bad_cover,
    final.c.bad_text,
).select_from(book.outerjoin(final).outerjoin(label_set, label_set.c.id == final.c.labels_id))


class Listing(NamedTuple):
    rows: Sequence[Row[Any]]
    more: bool  # another page follows
    total: int | None  # of all pages; None where a search or a filter leaves more than `MOST_COUNTED`


def rows_of(db: Connection, book_ids: Sequence[int]) -> list[Row[Any]]:
    """The rows of `BOOKS_WITH_FINAL_LABELS`, in this order."""
    rows = {row.id: row for row in db.execute(BOOKS_WITH_FINAL_LABELS.where(book.c.id.in_(book_ids)))}
    return [rows[book_id] for book_id in book_ids]


def list_books(db: Connection, project: Project, wanted: Filter, page: int = 0, size: int = PAGE) -> Listing:
    """Up to `MOST_COUNTED` books are in the order of adding. More are in the order of the index that finds them."""
    start = max(page, 0) * size
    ids = find_ids(db, project, wanted, max(MOST_COUNTED, start + size) + 1)
    count = len(ids) if len(ids) <= MOST_COUNTED else None
    shown = (ids if count is None else sorted(ids))[start : start + size]
    if count is None and wanted == Filter():
        count = progress(db, project)["books"]
    return Listing(rows_of(db, shown), len(ids) > start + size, count)


def browse(db: Connection, project: Project, wanted: Filter, page: int = 0) -> tuple[Sequence[Row[Any]], bool]:
    """A page of books, and whether another follows."""
    return list_books(db, project, wanted, page)[:2]


def book_history(db: Connection, project: Project, book_id: int) -> dict[str, Any]:
    """A book with its final labels, every revision of every answer, its rulings, its imported labels and its edits."""
    row = db.execute(BOOKS_WITH_FINAL_LABELS.where(book.c.id == book_id, books_of(project))).first()
    if row is None:
        raise NotFoundError(f"There is no book {book_id}.")
    taxonomy = current_taxonomy(db, project)
    source = db.scalar(select(book_import.c.file).filter_by(id=row.import_id))
    current = (
        exists()
        .where(assignment.c.book_id == book_id, assignment.c.answer_id == answer.c.id, ~assignment.c.superseded)
        .label("current")
    )

    revisions = (
        select(revision, person.c.name, book_import.c.file)
        .outerjoin(person, person.c.id == revision.c.person_id)
        .outerjoin(book_import, book_import.c.id == revision.c.import_id)
        .where(revision.c.book_id == book_id)
    )

    def listed(query: Any) -> list[dict[str, Any]]:
        return [entry._asdict() | {"names": node_names(taxonomy, entry.genres)} for entry in db.execute(query)]

    return {
        "book": display_fields(row)
        | {"record_id": row.record_id, "isbn": row.isbn, "source": source, "gold": row.gold},
        "final": {name: getattr(row, name) for name in ("category", "genres", "label_source", "confidence")}
        | {"names": node_names(taxonomy, row.genres)},
        "answers": listed(
            with_labels(answer)
            .add_columns(person.c.name, current)
            .join_from(answer, person)
            .where(answer.c.book_id == book_id)
            .order_by(answer.c.id)
        ),
        "rulings": listed(
            with_labels(ruling)
            .add_columns(person.c.name)
            .join_from(ruling, person)
            .where(ruling.c.book_id == book_id)
            .order_by(ruling.c.id)
        ),
        "revisions": [entry._asdict() for entry in db.execute(revisions.order_by(revision.c.id))],
        "imported": listed(with_labels(imported).where(imported.c.book_id == book_id).order_by(imported.c.id)),
    }


def cover_for(project: Project, viewer: Person | None, book_id: int) -> Path:
    """An annotator sees only the covers of books that were given to them."""
    query = select(book.c.cover).where(book.c.id == book_id, book.c.project_id == project.id)
    if not Permission.READ.allows(viewer):
        Permission.LABEL.check(viewer)
        query = query.join(assignment).where(assignment.c.person_id == (viewer and viewer.id))
    with project.store.read() as db:
        name = db.scalar(query)
    if not name:
        raise NotFoundError("There is no such cover.")
    return cover_path(project.store, name)


def tallies(db: Connection, project: Project) -> dict[str, Counter[int]]:
    """For each kind of the `tally` table, the number of books by their number of answers."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for row in db.execute(select(tally).filter_by(project_id=project.id)):
        counts[row.kind][row.answers] = row.books
    return counts


def progress(db: Connection, project: Project) -> dict[str, int]:
    """The number of books with each status. It reads no book, so it is as quick in any project."""
    counts, needed = tallies(db, project), read_settings(db, project).answers_per_book
    books = counts["open"] + counts["ruled"] + counts["settled"]
    started = sum(count for answers, count in counts["open"].items() if 0 < answers < needed)
    leases = select(assignment.c.project_id).where(assignment.c.state == "leased", assignment.c.expires > time.time())
    settled = counts["settled"].total()
    return {
        "books": books.total(),
        "complete": books.total() - settled - started - counts["open"][0],
        **({"settled by the model": settled} if settled else {}),
        "started": started,
        "not started": counts["open"][0],
        "answers": sum(answers * count for answers, count in books.items()),
        "leased now": db.scalars(leases).all().count(project.id),
    }
