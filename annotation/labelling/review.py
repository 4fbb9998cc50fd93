"""A reviewer's two queues, and rulings. A ruling overrides consensus and takes the book out of the labelling queue."""

import time
from collections.abc import Sequence
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Select, exists, func, literal, select

from annotation.accounts.permissions import Person
from annotation.books.catalogue import book_history
from annotation.consensus.final import is_up_to_date, refresh_for_viewing
from annotation.errors import ConflictError, NotFoundError
from annotation.labelling import exposure
from annotation.labelling.answers import ANSWERED, MAX_NOTE_CHARS, Id
from annotation.projects.labels import validate_labels
from annotation.projects.settings import read_settings
from annotation.scheme import current_scheme, current_taxonomy
from annotation.store import Store
from annotation.store.database import upsert
from annotation.store.schema import assignment, book, doubt, final, ruling
from imagine.books.book import storable

Queue = Literal["disputed", "doubted"]


class Ruling(BaseModel):
    book: Id
    category: str = Field("", max_length=200)
    genres: list[str] = Field(max_length=100)
    note: str = Field("", max_length=MAX_NOTE_CHARS)
    gold: bool = False


class CaseVersion(BaseModel):
    """What a reviewer saw of a book: the ids of its latest ruling and of its current answers."""

    ruling: int | None = None
    answers: list[int] | None = None


def _queue(db: Connection, name: Queue) -> Select[Any, Any]:
    if name == "doubted":  # only while the final labels are still the doubted ones
        same = (
            (doubt.c.book_id == final.c.book_id)
            & (doubt.c.category == final.c.category)
            & (doubt.c.genres == final.c.genres)
        )
        return (
            select(final.c.book_id, doubt.c.reason)
            .join(doubt, same)
            .where(final.c.source != "ruling")
            .order_by(doubt.c.strength.desc(), final.c.book_id)
        )
    referred = exists().where(assignment.c.book_id == final.c.book_id, assignment.c.state == "refer")
    complete = book.c.answers >= read_settings(db).answers_per_book
    disputes = select(final.c.book_id, literal("")).join(book).where(final.c.dispute > 0)
    return disputes.order_by((referred | complete).desc(), final.c.dispute.desc(), final.c.confidence, final.c.book_id)


def _case(db: Connection, book_id: int) -> dict[str, Any]:
    """The book's history with only its current answers. A consensus that is out of date is left out."""
    case = book_history(db, book_id)
    case["answers"] = [entry for entry in case["answers"] if entry["current"] and entry["kind"] in ANSWERED]
    case["version"] = {
        "ruling": case["rulings"][-1]["id"] if case["rulings"] else None,
        "answers": [entry["id"] for entry in case["answers"]],
    }
    if not case["rulings"] and not is_up_to_date(db, book_id):
        case["final"] = None
    return case


def _first_case(store: Store, queue: Queue, passed: Sequence[int], book_id: int | None) -> dict[str, Any]:
    with store.read() as db:
        waiting = {
            name: db.scalar(select(func.count()).select_from(_queue(db, name).order_by(None).subquery()))
            for name in get_args(Queue)
        }
        remaining = _queue(db, queue).where(final.c.book_id.not_in(passed))
        first = (book_id, "") if book_id else db.execute(remaining.limit(1)).first()
        case = first and _case(db, first[0]) | {"doubt": first[1]}
        return {"waiting": waiting, "case": case, "versions": current_scheme(db).versions}


def next_case(
    store: Store, reviewer: Person, queue: Queue, passed: Sequence[int] = (), book_id: int | None = None
) -> dict[str, Any]:
    """The first book of a queue that has not been `passed` over, or the one asked for, with both queues' lengths."""
    found = _first_case(store, queue, passed, book_id)
    if not (found["case"] and found["case"]["final"]):
        refresh_for_viewing(store)
        found = _first_case(store, queue, passed, book_id)
    if found["case"]:
        exposure.record(store, reviewer, [found["case"]["book"]["id"]])
    return found


def rule(store: Store, reviewer: Person, decision: Ruling, seen: CaseVersion | None = None) -> None:
    """Refused if the book has changed since the version that was `seen`."""
    with store.write() as db:
        if seen:
            case = _case(db, decision.book)
            if case["rulings"] and seen.ruling != case["version"]["ruling"]:
                raise ConflictError(f"{case['rulings'][-1]['name']} ruled on this book while you had it open.")
            if seen.answers not in (None, case["version"]["answers"]):
                raise ConflictError("The answers on this book changed while you had it open.")
        record_ruling(db, reviewer.id, decision, time.time())


def record_ruling(db: Connection, person_id: int, decision: Ruling, created: float) -> None:
    labels = validate_labels(current_taxonomy(db), decision.category, decision.genres)._asdict()
    if not db.execute(book.update().where(book.c.id == decision.book).values(ruled=True, gold=decision.gold)).rowcount:
        raise NotFoundError(f"There is no book {decision.book}.")
    db.execute(
        ruling.insert().values(
            book_id=decision.book,
            person_id=person_id,
            note=storable(decision.note),
            gold=decision.gold,
            created=created,
            **labels,
        )
    )
    upsert(db, final, [{"book_id": decision.book, "source": "ruling", "confidence": 1.0, "dispute": 0.0, **labels}])
