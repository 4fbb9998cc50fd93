"""The ids of the books that a search and filters leave. One index is read, and only as far as is needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from annotation.books.search import postings, search_conditions, search_words
from annotation.projects.project import Project
from annotation.projects.settings import read_settings
from annotation.store.schema import NO_COVER, assignment, book, book_import, final, label_set, source_record

STATUSES = (
    "not started",
    "started",
    "complete",
    "disputed",
    "referred",
    "ruled",
    "gold",
    "settled",
    "no cover",
    "removed",
)
_FIRST_REACH = 500  # of each word's books


@dataclass(frozen=True)
class Filter:
    search: str = ""
    status: str = ""
    category: str = ""
    genre: str = ""  # the key of a node of any depth
    ids: Sequence[int] | None = None
    import_id: int | None = None  # the books that were in that import's file


def books_of(project: Project) -> ColumnElement[bool]:
    """The condition for a project's books, without the removed ones."""
    return (book.c.project_id == project.id) & (book.c.removed == False)


def find_ids(db: Connection, project: Project, wanted: Filter, most: int) -> list[int]:
    """The first `most`, in an order that is the same for any `most`."""
    starts = search_words(wanted.search)
    if wanted.search.strip() and not starts:
        return []
    conditions = [*_conditions(db, project, wanted), *(book.c.words.contains(f" {start}") for start in starts)]

    def is_wanted(book_id: ColumnElement[int]) -> ColumnElement[bool]:
        """A subquery, unlike a join, leaves the database no choice of which index to walk."""
        own = select(book.c.id).where(book.c.id == book_id, *conditions).correlate_except(book)
        return own.scalar_subquery().is_not(None)

    def matching(candidates: Select[Any]) -> list[int]:
        query, found, limit = candidates.where(is_wanted(candidates.selected_columns[0])), dict[int, None](), most
        while len(found) < most:  # a book may come twice, as under two words with the same beginning
            found = dict.fromkeys(rows := db.scalars(query.limit(limit)).all())
            if len(rows) < limit:
                break
            limit *= 2
        return list(found)[:most]

    if starts and wanted.ids is None:
        words = [postings(project, start) for start in sorted(starts, key=len, reverse=True)]
        return matching(_word_to_walk(db, words, is_wanted))
    ids: dict[int, None] = {}
    for candidates in _candidates(db, project, wanted):
        if len(ids) < most:
            ids |= dict.fromkeys(matching(candidates))
    return list(ids)[:most]


def ids_after(db: Connection, project: Project, wanted: Filter, after: int, most: int) -> list[int]:
    """The first `most` above `after`, in ascending order, for reading all of them page by page while they change."""
    conditions = [*_conditions(db, project, wanted), *search_conditions(db, project, wanted.search)]
    if wanted.import_id:
        conditions.append(book.c.id.in_(_in_import(project, wanted.import_id).correlate(None)))
    if wanted.ids is not None:
        conditions.append(book.c.id.in_(wanted.ids))
    return list(db.scalars(select(book.c.id).where(*conditions, book.c.id > after).order_by(book.c.id).limit(most)))


def _word_to_walk(
    db: Connection, words: Sequence[Select[Any]], is_wanted: Callable[[ColumnElement[int]], ColumnElement[bool]]
) -> Select[Any]:
    """The rarest word, unless all are common and many books of the first are wanted. It counts no further than it must."""
    reach = _FIRST_REACH
    while len(words) > 1:
        heads = [books.limit(reach).subquery() for books in words]
        counts = [db.execute(select(func.count()).select_from(head)).scalar_one() for head in heads]
        if min(counts) < reach:
            return words[counts.index(min(counts))]
        hits = select(func.count()).select_from(heads[0]).where(is_wanted(heads[0].c.book_id))
        if db.execute(hits).scalar_one() >= _FIRST_REACH / 4:
            break
        reach *= 8
    return words[0]


def _label_sets(project: Project, wanted: Filter) -> Select[Any]:
    sets = select(label_set.c.id).filter_by(project_id=project.id)
    if wanted.category:
        sets = sets.filter_by(category=wanted.category)
    if wanted.genre:
        sets = sets.where(("|" + label_set.c.genres + "|").contains(f"|{wanted.genre}|", autoescape=True))
    return sets


def _conditions(db: Connection, project: Project, wanted: Filter) -> list[ColumnElement[bool]]:
    """On one row of `book`, which is found by its id."""
    conditions = [book.c.project_id == project.id, book.c.removed == (wanted.status == "removed")]
    own_final = final.alias("own_final")
    labels = select(own_final).filter_by(book_id=book.c.id).correlate(book)
    if wanted.status in STATUSES:
        needed, unfinished = read_settings(db, project).answers_per_book, ~book.c.ruled & ~book.c.settled
        referral = select(assignment).filter_by(book_id=book.c.id, superseded=False).correlate(book)
        by_status = {
            "not started": unfinished & (book.c.answers == 0),
            "started": unfinished & book.c.answers.between(1, needed - 1),
            "complete": book.c.ruled | (~book.c.settled & (book.c.answers >= needed)),
            "disputed": labels.where(own_final.c.dispute > 0).exists(),
            "referred": referral.where(assignment.c.state + "" == "refer").exists(),
            "ruled": book.c.ruled,
            "gold": book.c.gold,
            "settled": book.c.settled & ~book.c.ruled,
            "no cover": NO_COVER,
            "removed": ~book.c.erased & book.c.merged_into.is_(None),
        }
        conditions.append(by_status[wanted.status])
    if wanted.category or wanted.genre:
        conditions.append(
            labels.where(
                _label_sets(project, wanted).filter_by(id=own_final.c.labels_id).correlate(own_final).exists()
            ).exists()
        )
    if wanted.import_id and (wanted.search.strip() or wanted.ids is not None):  # otherwise its books are the candidates
        conditions.append((book.c.id + 0).in_(_in_import(project, wanted.import_id).correlate(None)))
    return conditions


def _in_import(project: Project, import_id: int) -> Select[Any]:
    own = select(book_import.c.id).filter_by(project_id=project.id, id=import_id).scalar_subquery()
    return select(source_record.c.book_id).filter_by(import_id=own)


def _candidates(db: Connection, project: Project, wanted: Filter) -> list[Select[Any]]:
    """Queries that together give at least the wanted books, each in the order of one index."""
    other = book.alias("candidate")
    own = select(other.c.id).filter_by(project_id=project.id, removed=wanted.status == "removed")
    labelled, by_answers = select(final.c.book_id), (other.c.answers, other.c.id)

    def flagged(flag: str) -> Select[Any]:
        return own.where(other.c[flag] == True).order_by(other.c.id)

    if wanted.ids is not None:
        return [select(other.c.id).where(other.c.id.in_(wanted.ids))]
    if wanted.import_id:
        return [_in_import(project, wanted.import_id).order_by(source_record.c.position)]
    if wanted.status in {"ruled", "gold", "settled"}:
        return [flagged(wanted.status)]
    if wanted.status == "referred":
        referral = assignment.alias("referral")
        return [select(referral.c.book_id).filter_by(state="refer", expires=0).order_by(referral.c.book_id)]
    if wanted.category or wanted.genre:
        sets = final.c.labels_id.in_(_label_sets(project, wanted))
        return [labelled.where(sets).order_by(final.c.labels_id, final.c.book_id)]
    if wanted.status == "disputed":
        disputed = labelled.filter_by(project_id=project.id).where(final.c.review_rank.is_not(None))
        return [disputed.order_by(final.c.review_rank, final.c.book_id)]
    if wanted.status == "no cover":
        return [own.where(other.c.cover == NO_COVER.right).order_by(other.c.id)]
    if wanted.status in {"not started", "started", "complete"}:
        needed = read_settings(db, project).answers_per_book
        least, most = {"not started": (0, 0), "started": (1, needed - 1), "complete": (needed, 2**30)}[wanted.status]
        answered = own.where(other.c.answers.between(least, most)).order_by(*by_answers)
        return [answered, *[flagged("ruled")] * (wanted.status == "complete")]
    return [own.order_by(other.c.id)]
