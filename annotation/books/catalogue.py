"""Reading the store's books: search, filters, one book's history, and the team's progress."""

import re
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, false, func, select, union

from annotation.accounts.permissions import Permission, Person
from annotation.books.covers import cover_path
from annotation.errors import NotFoundError
from annotation.projects.labels import genre_names
from annotation.projects.settings import read_settings
from annotation.scheme import current_taxonomy
from annotation.store import Store
from annotation.store.schema import answer, assignment, book, final, imported, person, ruling, word
from imagine.books.book import Book, plain_text
from imagine.taxonomies.taxonomy import Taxonomy

PAGE = 20
_COMMON = 1000  # a word that this many books have is common
STATUSES = ("not started", "started", "complete", "disputed", "referred", "ruled", "gold", "no cover")


def search_words(text: str) -> list[str]:
    """Words without case or accents. In scripts written without spaces, each character is a word."""
    bare = "".join(char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))
    joined = re.sub(r"(?<=\d)-(?=\d)", "", bare)  # an ISBN's hyphens
    return list(dict.fromkeys(found[:40] for found in re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", joined)))


def search_conditions(db: Connection, search: str) -> list[ColumnElement[bool]]:
    """Books that have, in their title, authors, publisher, ISBN or id, a word that starts with each searched word.

    The books of a rare word are read from the index. A common word is checked book by book, which soon fills a page.
    """
    starts = search_words(search[:200])[:8]
    if search.strip() and not starts:
        return [false()]
    having = [
        select(word.c.book_id).where(word.c.word >= start, word.c.word < start + "\U0010ffff") for start in starts
    ]
    hits = [
        db.execute(select(func.count()).select_from(books.limit(_COMMON).subquery())).scalar_one() for books in having
    ]
    return [
        book.c.id.in_(books) if count == min(hits) < _COMMON else books.where(word.c.book_id == book.c.id).exists()
        for books, count in zip(having, hits, strict=True)
    ]


def display_fields(row: Row[Any]) -> dict[str, Any]:
    """The fields that the screens show of a book."""
    return {
        "id": row.id,
        "title": row.title,
        "authors": row.authors,
        "publisher": row.publisher,
        "blurb": plain_text(row.blurb),
        "cover": bool(row.cover),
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
    )


BOOKS_WITH_FINAL_LABELS = select(
    book,
    final.c.category,
    final.c.genres,
    final.c.source.label("label_source"),
    final.c.confidence,
    final.c.dispute,
    final.c.bad_cover,
    final.c.bad_text,
).select_from(book.outerjoin(final))


@dataclass(frozen=True)
class Filter:
    search: str = ""
    status: str = ""
    category: str = ""
    genre: str = ""
    ids: Sequence[int] | None = None


def _status_conditions(db: Connection) -> dict[str, ColumnElement[bool]]:
    needed = read_settings(db).answers_per_book
    unruled = book.c.ruled.is_not(True)  # "= false" would make SQLite read nearly all books by the queue's index
    complete = union(select(book.c.id).where(book.c.answers >= needed), select(book.c.id).where(book.c.ruled == True))
    return {
        "not started": (book.c.answers == 0) & unruled,
        "started": book.c.answers.between(1, needed - 1) & unruled,
        "complete": book.c.id.in_(complete),
        "disputed": final.c.dispute > 0,
        "referred": book.c.id.in_(select(assignment.c.book_id).where(assignment.c.state == "refer")),
        "ruled": book.c.ruled,
        "gold": book.c.gold,
        "no cover": book.c.cover == "",
    }


def browse(db: Connection, wanted: Filter, page: int = 0) -> tuple[Sequence[Row[Any]], bool]:
    """A page of books, and whether another follows."""
    conditions = search_conditions(db, wanted.search)
    if wanted.status in STATUSES:
        conditions.append(_status_conditions(db)[wanted.status])
    if wanted.category:
        conditions.append(final.c.category == wanted.category)
    if wanted.genre:
        conditions.append(final.c.genres != "")  # tells SQLite that the join is an inner one
        conditions.append(("|" + final.c.genres + "|").contains(f"|{wanted.genre}|", autoescape=True))
    if wanted.ids is not None:
        conditions.append(book.c.id.in_(wanted.ids))
    by_labels = wanted.category or wanted.genre or wanted.status == "disputed"
    order = final.c.book_id if by_labels else book.c.id  # the same order; the first walks only the labelled books
    rows = db.execute(
        BOOKS_WITH_FINAL_LABELS.where(*conditions).order_by(order).offset(max(page, 0) * PAGE).limit(PAGE + 1)
    ).all()
    return rows[:PAGE], len(rows) > PAGE


def book_history(db: Connection, book_id: int) -> dict[str, Any]:
    """A book with its final labels, every revision of every answer, its rulings and its imported labels."""
    row = db.execute(BOOKS_WITH_FINAL_LABELS.where(book.c.id == book_id)).first()
    if row is None:
        raise NotFoundError(f"There is no book {book_id}.")
    taxonomy = current_taxonomy(db)
    current = exists().where(assignment.c.book_id == book_id, assignment.c.answer_id == answer.c.id).label("current")

    def listed(query: Any) -> list[dict[str, Any]]:
        return [entry._asdict() | {"names": genre_names(taxonomy, entry.genres)} for entry in db.execute(query)]

    return {
        "book": display_fields(row)
        | {"record_id": row.record_id, "isbn": row.isbn, "source": row.source, "gold": row.gold},
        "final": {name: getattr(row, name) for name in ("category", "genres", "label_source", "confidence")}
        | {"names": genre_names(taxonomy, row.genres)},
        "answers": listed(
            select(answer, person.c.name, current).join(person).where(answer.c.book_id == book_id).order_by(answer.c.id)
        ),
        "rulings": listed(
            select(ruling, person.c.name).join(person).where(ruling.c.book_id == book_id).order_by(ruling.c.id)
        ),
        "imported": listed(select(imported).where(imported.c.book_id == book_id).order_by(imported.c.id)),
    }


def cover_for(store: Store, viewer: Person | None, book_id: int) -> Path:
    """An annotator sees only the covers of books that were given to them."""
    query = select(book.c.cover).where(book.c.id == book_id)
    if not Permission.READ.allows(viewer):
        Permission.LABEL.check(viewer)
        query = query.join(assignment).where(assignment.c.person_id == (viewer and viewer.id))
    with store.read() as db:
        name = db.scalar(query)
    if not name:
        raise NotFoundError("There is no such cover.")
    return cover_path(store, name)


def progress(db: Connection) -> dict[str, int]:
    """The number of books with each status. Reads only the books that have been worked on, so it stays quick."""
    conditions = _status_conditions(db)
    complete, started = (
        db.execute(select(func.count()).select_from(book).where(conditions[name])).scalar_one()
        for name in ("complete", "started")
    )
    leased = select(func.count()).where(assignment.c.state == "leased", assignment.c.expires > time.time())
    books = db.scalar(select(func.max(book.c.id))) or 0  # books are numbered without gaps, and never removed
    return {
        "books": books,
        "complete": complete,
        "started": started,
        "not started": books - complete - started,
        "answers": db.scalar(select(func.sum(book.c.answers)).where(book.c.answers > 0)) or 0,
        "leased now": db.execute(leased).scalar_one(),
    }
