"""Finding duplicates, and merging them into one book that has all their answers."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select

from annotation.books.assignments import rebuild
from annotation.books.editing import revise, set_removed, stored_book
from annotation.books.identity import FIELDS, same_book
from annotation.projects.project import Project
from annotation.projects.settings import get_value, set_value
from annotation.store.database import upsert
from annotation.store.schema import answer, assignment, book, exposure, imported, round_book, ruling
from imagine.errors import InputError

_MOST_COMPARED = 200  # of the books that share one title
_KEPT_APART = "kept_apart"


def find_duplicates(project: Project, most: int = 20) -> list[list[Row[Any]]]:
    """Groups of books that share an ISBN, an id or a title, and are not plainly different. The oldest comes first."""
    groups: list[list[Row[Any]]] = []
    with project.store.read() as db:
        kept_apart, listed = list(map(set, get_value(db, project, _KEPT_APART, []))), set[int]()
        for group in _alike(db, project):
            ids = {row.id for row in group}
            if not ids & listed and not any(ids <= apart for apart in kept_apart):
                groups.append(group)
                listed |= ids
            if len(groups) == most:
                break
    return groups


def _alike(db: Connection, project: Project) -> Iterator[list[Row[Any]]]:
    for column in (book.c.title_key, book.c.isbn, book.c.record_id):
        own = book.c.project_id == project.id
        for value in db.scalars(
            select(column).where(own, column != "").group_by(column).having(func.count() > 1)
        ).all():
            groups: list[list[Row[Any]]] = []
            sharing = select(book).where(own, column == value, book.c.removed.is_not(True)).limit(_MOST_COMPARED)
            for row in sorted(db.execute(sharing), key=lambda row: row.id):
                if group := next((group for group in groups if same_book(group[0]._asdict(), row._asdict())), None):
                    group.append(row)
                else:
                    groups.append([row])
            yield from (group for group in groups if len(group) > 1)


def keep_apart(project: Project, book_ids: Collection[int]) -> None:
    """These books are no longer listed as duplicates of each other."""
    with project.store.write() as db:
        if sorted(book_ids) not in (known := get_value(db, project, _KEPT_APART, [])):
            set_value(db, project, _KEPT_APART, [*known, sorted(book_ids)])


def merge_books(project: Project, keep: int, others: Sequence[int], person_id: int | None = None) -> None:
    """The book `keep` gets the others' answers, rulings and imported labels, and their values for its empty fields.

    Of a person's answers on several of them, the latest counts. The others are removed, and their ids lead to `keep`.
    """
    if not (others := sorted(set(others) - {keep})):
        raise InputError("Choose at least two books to merge.")
    with project.store.write() as db:
        kept, *merged = (stored_book(db, project, book_id)._asdict() for book_id in (keep, *others))
        filled = {name: other[name] for other in reversed(merged) for name in FIELDS if other[name] and not kept[name]}
        revise(db, project, [(kept, filled)] if filled else [], person_id)
        same = answer.alias("same")
        repeated = select(same).filter_by(book_id=keep, person_id=answer.c.person_id, key=answer.c.key).exists()
        for other in others:
            db.execute(answer.update().where(answer.c.book_id == other, ~repeated).values(book_id=keep))
        for table in (ruling, imported):
            db.execute(table.update().where(table.c.book_id.in_(others)).values(book_id=keep))
        for table in (exposure, round_book):
            moved = db.execute(table.delete().where(table.c.book_id.in_(others)).returning(table)).mappings().all()
            upsert(db, table, [{**row, "book_id": keep} for row in moved], replace=False)
        db.execute(assignment.update().where(assignment.c.book_id.in_(others)).values(expires=0))
        set_removed(db, project, others, True)
        earlier = select(book.c.id).filter_by(project_id=project.id, removed=True).where(book.c.merged_into.in_(others))
        db.execute(book.update().where(book.c.id.in_([*others, *db.scalars(earlier)])).values(merged_into=keep))
        if any(other["reserved"] for other in merged):
            db.execute(book.update().filter_by(id=keep).values(reserved=True))
        rebuild(db, project, [keep, *others])
