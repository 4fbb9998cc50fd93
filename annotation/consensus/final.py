"""Each book's final labels: its latest ruling, else the consensus of people's answers, else its latest imported labels,
else those that the model settled it with."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, case, exists, func, select

from annotation.agreement.alpha import SetAgreement
from annotation.consensus.dawid_skene import decide
from annotation.consensus.stored_votes import read_stored_votes
from annotation.consensus.votes import numbered, row_columns
from annotation.errors import StoreError
from annotation.labelling.answers import ANSWERED
from annotation.projects.changes import change_count
from annotation.projects.labels import NO_LABELS, StoredLabels, labels_id
from annotation.projects.project import Project
from annotation.projects.settings import get_value, read_settings, set_value
from annotation.scheme import current_taxonomy
from annotation.store.database import upsert
from annotation.store.schema import (
    answer,
    assignment,
    book,
    doubt,
    final,
    imported,
    label_set,
    ruling,
    settlement,
    stale,
)

_refreshing = threading.Lock()
_MAX_WAIT_SECONDS = 3
_STALE_AT_ONCE = 10_000
_SAMPLE = 1000  # books that annotators' reliability is measured on, beside the changed ones, when a page is shown


class Final(NamedTuple):
    """A row of `final`, with its labels as text."""

    category: str
    genres: str
    source: str
    confidence: float
    dispute: float = 0.0
    bad_cover: bool = False
    bad_text: bool = False
    review_rank: float | None = None


# A book goes to review if someone referred it, or if all the genres of an answer or of its ruling were retired.
_REFERRED = Final(*NO_LABELS, "referred", 0.0)


def is_up_to_date(db: Connection, project: Project, book_id: int) -> bool:
    return not db.scalar(select(stale.c.book_id).filter_by(project_id=project.id, book_id=book_id))


def refresh_changed(project: Project) -> None:
    """Computes the final labels of the changed books alone."""
    with _refreshing:
        while _refresh_changed(project) == _STALE_AT_ONCE:
            pass


def refresh_for_viewing(project: Project) -> None:
    """As `refresh_changed`, but waits only so long for it."""

    def refresh_quietly() -> None:
        with suppress(StoreError):  # the page's own query will report it
            refresh_changed(project)

    with project.store.read() as db:
        if not db.scalar(select(stale.c.book_id).filter_by(project_id=project.id).limit(1)):
            return
    (thread := threading.Thread(target=refresh_quietly, daemon=True)).start()
    thread.join(_MAX_WAIT_SECONDS)


def _refresh_changed(project: Project) -> int:
    """Returns the number of changed books that it took."""
    answered = select(book.c.id).filter_by(project_id=project.id, removed=False).where(book.c.answers > 0)
    with project.store.read() as db:
        change = change_count(db, project)
        changed = db.scalars(select(stale.c.book_id).filter_by(project_id=project.id).limit(_STALE_AT_ONCE)).all()
        if not changed:
            return 0
        sample = db.scalars(answered.order_by(book.c.answers.desc(), book.c.id.desc()).limit(_SAMPLE)).all()
        computed = {*changed, *sample}
        kept = computed if len(sample) < _SAMPLE else set(changed)  # a small project gets the same as from `refresh`
        wanted, stored = _compute(db, project, computed), _stored(db, project, kept)
    _write(project, change, {*changed, *(key for key in kept if wanted.get(key) != stored.get(key))}, wanted)
    return len(changed)


def refresh(project: Project) -> None:
    """Brings all final labels up to date, with annotators' reliability measured on all their answers."""
    with project.store.read() as db:
        change = change_count(db, project)
        if get_value(db, project, "final") == change:
            return
        wanted, stored = _compute(db, project, None), _stored(db, project, None)
        changed = set(db.scalars(select(stale.c.book_id).filter_by(project_id=project.id)))
    changed.update(key for key in wanted.keys() | stored.keys() if wanted.get(key) != stored.get(key))
    _write(project, change, changed, wanted)
    with project.store.write(derived=True) as db:
        set_value(db, project, "final", change)


def _write(project: Project, change: int, book_ids: Collection[int], wanted: dict[int, Final]) -> None:
    """`wanted` was computed when the project's count of changes was `change`. A book that has changed since is skipped."""

    def write(db: Connection, batch: Sequence[int]) -> None:
        noted = stale.c.project_id == project.id, stale.c.book_id.in_(batch)
        current = set(batch) - set(db.scalars(select(stale.c.book_id).where(*noted, stale.c.change > change)))
        find = cache(partial(labels_id, db, project))
        rows = [
            {"book_id": key, "project_id": project.id, "labels_id": find(StoredLabels(*wanted[key][:2]))}
            | dict(zip(Final._fields[2:], wanted[key][2:], strict=True))
            for key in current & wanted.keys()
        ]
        upsert(db, final, rows)
        db.execute(final.delete().where(final.c.book_id.in_(current - wanted.keys())))
        db.execute(stale.delete().where(*noted, stale.c.change <= change))
        doubted = select(doubt.c.book_id, label_set.c.category, label_set.c.genres).join_from(doubt, label_set)
        for key, *labels in db.execute(doubted.where(doubt.c.book_id.in_(current))).all():
            if key not in wanted or wanted[key][:2] != tuple(labels) or wanted[key].source == "ruling":
                db.execute(doubt.delete().filter_by(book_id=key))

    project.store.in_batches(sorted(book_ids), write, derived=True)


def _among(project: Project, book_ids: Collection[int] | None) -> ColumnElement[bool]:
    return book.c.project_id == project.id if book_ids is None else book.c.id.in_(book_ids)


def _labelled(table: Table, *columns: Any) -> Select[Any]:
    query = select(table.c.book_id, label_set.c.category, label_set.c.genres, *columns)
    return query.join_from(table, label_set).join(book, book.c.id == table.c.book_id)


def _stored(db: Connection, project: Project, book_ids: Collection[int] | None) -> dict[int, Final]:
    query = _labelled(final, *(final.c[name] for name in Final._fields[2:])).where(_among(project, book_ids))
    return {row.book_id: Final._make(row[1:]) for row in db.execute(query)}


def _compute(db: Connection, project: Project, book_ids: Collection[int] | None) -> dict[int, Final]:
    books = _among(project, book_ids), book.c.removed.is_not(True)
    settled = _labelled(settlement, settlement.c.confidence).where(
        *books, ~settlement.c.audit, label_set.c.genres != ""
    )
    found = {row.book_id: Final(row.category, row.genres, "model", row.confidence) for row in db.execute(settled)}
    for row in db.execute(_labelled(imported).where(*books).order_by(imported.c.id)):
        found[row.book_id] = Final(row.category, row.genres, "imported", 1.0)
    found = {key: entry for key, entry in found.items() if entry.genres}  # their genres may have been retired
    found.update(_consensus(db, project, book_ids))
    for row in db.execute(_labelled(ruling).where(*books).order_by(ruling.c.id)):
        found[row.book_id] = Final(row.category, row.genres, "ruling", 1.0) if row.genres else _REFERRED
    referred = {key for key, entry in found.items() if entry is _REFERRED}
    current = (
        select(book.c.id)
        .join_from(book, assignment)
        .join(answer, answer.c.id == assignment.c.answer_id)
        .where(*books, ~assignment.c.superseded)
    )
    ruled_since = exists().where(ruling.c.book_id == book.c.id, ruling.c.created >= answer.c.created)
    without_labels = current.join(label_set, label_set.c.id == answer.c.labels_id).where(label_set.c.genres == "")
    referred.update(db.scalars(without_labels.where(answer.c.kind.in_(ANSWERED), ~ruled_since)))
    for key in referred:
        entry = found.get(key, _REFERRED)
        found[key] = entry._replace(dispute=entry.dispute + 1)
    flags = (answer.c.bad_cover, answer.c.bad_text)
    flagged = (  # by at least half of the book's annotators
        current.add_columns(*(2 * func.sum(case((flag, 1), else_=0)) >= book.c.answers for flag in flags))
        .where(answer.c.bad_cover | answer.c.bad_text, answer.c.kind.in_(ANSWERED), ~answer.c.gold_check)
        .group_by(book.c.id, book.c.answers)
    )
    for key, cover, text in db.execute(flagged):
        if key in found:
            found[key] = found[key]._replace(bad_cover=bool(cover), bad_text=bool(text))
    needed = read_settings(db, project).answers_per_book
    ready = referred.union(db.scalars(select(book.c.id).where(*books, book.c.answers >= needed)))
    for key, entry in found.items():
        if entry.dispute:  # books that wait for no more answers first; then the most disputed, then the least certain
            found[key] = entry._replace(review_rank=-1000 * (key in ready) - entry.dispute + entry.confidence / 10_000)
    return found


def _consensus(db: Connection, project: Project, book_ids: Collection[int] | None) -> Iterator[tuple[int, Final]]:
    current = current_taxonomy(db, project)
    votes = read_stored_votes(db, project, current, "current", book_ids)[0]
    if not len(votes):
        return
    consensus = decide(votes, current.max_genres)
    dispute = SetAgreement(votes, "hierarchy").disagreement / votes.per_item
    kind, kinds = numbered(tuple(chosen.tolist()) for chosen in row_columns(consensus.labels))
    names = ["|".join(sorted(votes.labels[column] for column in chosen)) for chosen in kinds]
    columns = (consensus.category, kind, consensus.confidence.astype(float).round(2).clip(max=0.99), dispute.round(3))
    for book_id, category, genres, confidence, distance in zip(
        votes.items, *(column.tolist() for column in columns), strict=True
    ):
        yield book_id, Final(votes.categories[category], names[genres], "consensus", confidence, distance)
