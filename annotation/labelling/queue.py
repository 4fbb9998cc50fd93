"""Assigning books to annotators: expiring leases, N different people a book, started books first."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection, bindparam, exists, func, select

from annotation.projects.project import Project
from annotation.projects.settings import WorkSettings
from annotation.store.database import upsert
from annotation.store.schema import IN_QUEUE, NO_ROUND, assignment, book, ruling, suggestion

LEASES_PER_PERSON = 6  # several, so that the screen never waits for the next
Status = Literal["working", "waiting", "done"]

_mine = (assignment.c.book_id == book.c.id, assignment.c.person_id == bindparam("person"))
_NEW_TO_PERSON = ~exists().where(*_mine, assignment.c.state != "expired")
_IN_PROJECT = book.c.project_id == bindparam("project")
_LEASED = (
    assignment.c.project_id == bindparam("project"),
    assignment.c.person_id == bindparam("person"),
    assignment.c.state == "leased",
)
_EXPIRE = (
    assignment.update()
    .where(assignment.c.state == "leased", assignment.c.expires <= bindparam("now"))
    .values(state="expired")
    .returning(assignment.c.book_id, assignment.c.gold_check)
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
_HELD_BY_OTHERS = select(_lease.c.book_id).where(_lease.c.state == "leased", _LEASED_BOOK_IS_WANTED).limit(1)


def recount(db: Connection, book_id: int, taken: int, answers: int = 0) -> None:
    if taken or answers:
        db.execute(_COUNT, {"book": book_id, "more_taken": taken, "more_answers": answers})


def lease(
    db: Connection, project: Project, person_id: int, settings: WorkSettings, ahead: int = LEASES_PER_PERSON
) -> list[int]:
    """Renew the person's leases, except on books that have left the queue, and add new ones. Returns the books, in order."""
    now, own = time.time(), {"project": project.id, "person": person_id}
    for book_id, count in Counter(
        row.book_id for row in db.execute(_EXPIRE, {"now": now}) if not row.gold_check
    ).items():
        recount(db, book_id, -count)
    until = now + 60 * settings.lease_minutes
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
        recount(db, book_id, 1)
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
    if book_ids:
        newest = select(func.max(suggestion.c.id)).where(suggestion.c.book_id == assignment.c.book_id).scalar_subquery()
        db.execute(
            assignment.update()
            .where(assignment.c.person_id == person_id, assignment.c.book_id.in_(book_ids))
            .values(suggestion_id=newest)
        )


def status_of_empty_queue(db: Connection, project: Project, person_id: int, settings: WorkSettings) -> Status:
    """Whether a book that others hold may still come to this person."""
    return (
        "waiting"
        if db.scalar(_HELD_BY_OTHERS, {"project": project.id, "person": person_id, "needed": settings.answers_per_book})
        else "done"
    )
