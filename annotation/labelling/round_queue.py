"""Assigning the books of a round to its people. A round counts its own answers, and has no suggestions or gold checks."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, exists, select

from annotation.projects.project import Project
from annotation.store.database import upsert
from annotation.store.schema import NO_ROUND, assignment, book, labelling_round, round_book, round_member

_IS_OPEN = labelling_round.c.closed.is_(None)
_OPEN_ROUNDS = (
    select(*labelling_round.c["id", "project_id", "name", "answers_per_book", "guideline_id"])
    .join(round_member)
    .where(labelling_round.c.project_id == bindparam("project"), _IS_OPEN)
    .where(round_member.c.person_id == bindparam("person"))
    .order_by(labelling_round.c.id)
)
# The condition that an assignment's person is to label its book again, in a later round that is open.
ISSUED_AGAIN = exists().where(
    round_book.c.book_id == assignment.c.book_id,
    round_book.c.round_id > assignment.c.round_id,
    round_member.c.round_id == round_book.c.round_id,
    round_member.c.person_id == assignment.c.person_id,
    labelling_round.c.id == round_book.c.round_id,
    _IS_OPEN,
)
_LEASED = (
    assignment.c.project_id == bindparam("project"),
    assignment.c.person_id == bindparam("person"),
    assignment.c.state == "leased",
)
_RENEW = (
    assignment.update()
    .where(*_LEASED, assignment.c.round_id == bindparam("round"))
    .where(exists().where(book.c.id == assignment.c.book_id, ~book.c.removed))
    .values(expires=bindparam("until"))
    .returning(assignment.c.book_id)
)
_END_OTHERS = assignment.update().where(*_LEASED, assignment.c.round_id != bindparam("round")).values(expires=0)
_COUNT = (
    round_book.update()
    .where(round_book.c.round_id == bindparam("round"), round_book.c.book_id == bindparam("book"))
    .values(
        taken=round_book.c.taken + bindparam("more_taken"), answers=round_book.c.answers + bindparam("more_answers")
    )
)
_NEW_TO_PERSON = ~exists().where(
    assignment.c.book_id == round_book.c.book_id,
    assignment.c.person_id == bindparam("person"),
    assignment.c.round_id == round_book.c.round_id,
    assignment.c.state != "expired",
)
_WANTED = select(round_book.c.book_id).where(
    round_book.c.round_id == bindparam("round"),
    exists().where(book.c.id == round_book.c.book_id, ~book.c.removed),
    _NEW_TO_PERSON,
)
_OPEN = (
    _WANTED.where(round_book.c.taken == bindparam("level"))
    .order_by(round_book.c.rank, round_book.c.book_id)
    .limit(bindparam("most"))
)
_lease = assignment.alias("lease")
_HELD_BY_OTHERS = _WANTED.where(
    round_book.c.book_id.in_(select(_lease.c.book_id).filter_by(state="leased", round_id=bindparam("round"))),
    round_book.c.answers < bindparam("needed"),
).limit(1)


def open_rounds(db: Connection, project: Project, person_id: int) -> Sequence[Row[Any]]:
    """Those that the person is in, oldest first."""
    return db.execute(_OPEN_ROUNDS, {"project": project.id, "person": person_id}).all()


def guideline_of(db: Connection, round_id: int) -> int | None:
    return None if round_id == NO_ROUND else db.scalar(select(labelling_round.c.guideline_id).filter_by(id=round_id))


def recount(db: Connection, round_id: int, book_id: int, taken: int, answers: int = 0) -> None:
    if taken or answers:
        db.execute(_COUNT, {"round": round_id, "book": book_id, "more_taken": taken, "more_answers": answers})


def lease(db: Connection, found: Row[Any], person_id: int, until: float, ahead: int) -> list[int]:
    """The person's books in one of their `open_rounds`, started ones first. If there are any, their other leases end."""
    own = {"project": found.project_id, "person": person_id, "round": found.id}
    held, fresh = sorted(db.scalars(_RENEW, own | {"until": until})), list[int]()
    for level in reversed(range(found.answers_per_book)):
        if (wanted := ahead - len(held) - len(fresh)) > 0:
            fresh += db.scalars(_OPEN, own | {"level": level, "most": wanted})
    for book_id in fresh:
        recount(db, found.id, book_id, 1)
    leased = {"project_id": found.project_id, "person_id": person_id, "round_id": found.id, "state": "leased"}
    upsert(db, assignment, [leased | {"book_id": book_id, "expires": until} for book_id in fresh])
    if held or fresh:
        db.execute(_END_OTHERS, own)
    return held + fresh


def is_held_by_others(db: Connection, found: Row[Any], person_id: int) -> bool:
    return bool(db.scalar(_HELD_BY_OTHERS, {"person": person_id, "round": found.id, "needed": found.answers_per_book}))
