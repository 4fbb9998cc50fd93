"""Assigning books to annotators: expiring leases, N different people a book, started books first."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, bindparam, exists, func, select

from annotation.labelling import round_queue
from annotation.labelling.settled_books import release
from annotation.projects.project import Project
from annotation.projects.settings import WorkSettings
from annotation.store.database import upsert
from annotation.store.schema import IN_QUEUE, NO_ROUND, assignment, book, ruling, settlement, suggestion

LEASES_PER_PERSON = 6  # several, so that the screen never waits for the next
Status = Literal["working", "waiting", "done", "round done"]

_mine = (assignment.c.book_id == book.c.id, assignment.c.person_id == bindparam("person"))
_NEW_TO_PERSON = ~exists().where(*_mine, assignment.c.state != "expired")
_IN_PROJECT = book.c.project_id == bindparam("project")
_LEASED = (
    assignment.c.project_id == bindparam("project"),
    assignment.c.person_id == bindparam("person"),
    assignment.c.state == "leased",
    assignment.c.round_id == NO_ROUND,
)
_EXPIRE = (
    assignment.update()
    .where(assignment.c.state == "leased", assignment.c.expires <= bindparam("now"))
    .values(state="expired")
    .returning(assignment.c.book_id, assignment.c.round_id, assignment.c.gold_check)
)
_STILL_WANTED = exists().where(
    book.c.id == assignment.c.book_id, IN_QUEUE | (book.c.gold & ~book.c.removed & assignment.c.gold_check)
)
_RENEW = (
    assignment.update()
    .where(*_LEASED, _STILL_WANTED)
    .values(expires=bindparam("until"))
    .returning(assignment.c.book_id)
)
_COUNT = (
    book.update()
    .where(book.c.id == bindparam("book"))
    .values(taken=book.c.taken + bindparam("more_taken"), answers=book.c.answers + bindparam("more_answers"))
    .returning(book.c.settled)
)
_OPEN = (
    select(book.c.id)
    .where(_IN_PROJECT, IN_QUEUE, book.c.taken == bindparam("level"), _NEW_TO_PERSON)
    .order_by(book.c.rank, book.c.id)
    .limit(bindparam("most"))
)
_GOLD = (
    select(book.c.id)
    .where(
        _IN_PROJECT,
        book.c.removed == False,
        book.c.gold == True,
        _NEW_TO_PERSON,
        ~exists().where(ruling.c.book_id == book.c.id, ruling.c.person_id == bindparam("person")),
    )
    .order_by(func.random())
    .limit(bindparam("most"))
)
_lease = assignment.alias("lease")
_LEASED_BOOK_IS_WANTED = exists().where(
    book.c.id == _lease.c.book_id, _IN_PROJECT, IN_QUEUE, book.c.answers < bindparam("needed"), _NEW_TO_PERSON
)
_HELD_BY_OTHERS = (
    select(_lease.c.book_id)
    .where(_lease.c.state == "leased", _lease.c.round_id == NO_ROUND, _LEASED_BOOK_IS_WANTED)
    .limit(1)
)


class Leases(NamedTuple):
    books: list[int]  # in order
    status: Status  # without books, whether one that others hold may still come to this person
    round: Row[Any] | None = None  # the one that the person is working in


def recount(db: Connection, project: Project, book_id: int, taken: int, answers: int = 0) -> None:
    """A book that the model has settled returns to the queue with its first answer."""
    if taken or answers:
        settled = db.scalar(_COUNT, {"book": book_id, "more_taken": taken, "more_answers": answers})
        if settled and answers > 0:
            release(db, project, settlement.c.book_id == book_id)


def lease(
    db: Connection, project: Project, person_id: int, settings: WorkSettings, ahead: int = LEASES_PER_PERSON
) -> Leases:
    """Renew the person's leases, except on books that have left the queue, and add new ones.

    Someone in an open round gets only its books, and the oldest round comes first.
    """
    now = time.time()
    expired = Counter((row.book_id, row.round_id) for row in db.execute(_EXPIRE, {"now": now}) if not row.gold_check)
    for (book_id, round_id), count in expired.items():
        if round_id == NO_ROUND:
            recount(db, project, book_id, -count)
        else:
            round_queue.recount(db, round_id, book_id, -count)
    until = now + 60 * settings.lease_minutes
    if rounds := round_queue.open_rounds(db, project, person_id):
        for found in rounds:
            if held := round_queue.lease(db, found, person_id, until, ahead):
                return Leases(held, "working", found)
        waiting = any(round_queue.is_held_by_others(db, found, person_id) for found in rounds)
        return Leases([], "waiting" if waiting else "round done", rounds[-1])
    if held := _lease_outside_rounds(db, project, person_id, settings, until, ahead):
        return Leases(held, "working")
    wanted = {"project": project.id, "person": person_id, "needed": settings.answers_per_book}
    return Leases([], "waiting" if db.scalar(_HELD_BY_OTHERS, wanted) else "done")


def _lease_outside_rounds(
    db: Connection, project: Project, person_id: int, settings: WorkSettings, until: float, ahead: int
) -> list[int]:
    own = {"project": project.id, "person": person_id}
    held = sorted(db.scalars(_RENEW, own | {"until": until}))
    wanted = max(ahead - len(held), 0)
    checks = sum(random.random() < settings.gold_share for _ in range(wanted))
    gold = list(db.scalars(_GOLD, own | {"most": checks})) if checks else []
    fresh: list[int] = []
    for level in reversed(range(settings.answers_per_book)):
        if len(gold) + len(fresh) < wanted:
            fresh += db.scalars(_OPEN, own | {"level": level, "most": wanted - len(gold) - len(fresh)})
    if not held and not fresh and settings.gold_share < 1:
        gold = []  # a gold check with no ordinary book around it would be recognised
    for book_id in fresh:
        recount(db, project, book_id, 1)
    for book_id in gold:
        fresh.insert(random.randint(0, len(fresh)), book_id)
    leased = {
        "person_id": person_id,
        "round_id": NO_ROUND,
        "project_id": project.id,
        "state": "leased",
        "expires": until,
    }
    rows = [leased | {"book_id": book_id, "gold_check": book_id in gold} for book_id in fresh]
    upsert(db, assignment, rows)
    _suggest(db, person_id, [book_id for book_id in fresh if random.random() < settings.suggestion_share])
    return held + fresh


def _suggest(db: Connection, person_id: int, book_ids: Sequence[int]) -> None:
    """The audit of settled books stays blind."""
    if book_ids:
        newest = select(func.max(suggestion.c.id)).where(suggestion.c.book_id == assignment.c.book_id).scalar_subquery()
        db.execute(
            assignment.update()
            .filter_by(person_id=person_id, round_id=NO_ROUND)
            .where(assignment.c.book_id.in_(book_ids), ~exists().where(settlement.c.book_id == assignment.c.book_id))
            .values(suggestion_id=newest)
        )
