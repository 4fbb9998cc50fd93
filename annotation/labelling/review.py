"""A reviewer's two queues, and rulings. A ruling overrides consensus and takes the book out of the labelling queue."""

import time
from collections.abc import Sequence
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Select, literal, select

from annotation.accounts.permissions import Person
from annotation.books.catalogue import book_history, tallies
from annotation.consensus.final import is_up_to_date, refresh_for_viewing
from annotation.errors import ConflictError, NotFoundError
from annotation.labelling import exposure
from annotation.labelling.answers import ANSWERED, MAX_NOTE_CHARS, Id
from annotation.projects.changes import mark_changed
from annotation.projects.labels import labels_id, validate_labels
from annotation.projects.project import Project
from annotation.scheme import current_scheme, current_taxonomy
from annotation.store.database import upsert
from annotation.store.schema import book, doubt, final, ruling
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


def _queue(project: Project, name: Queue) -> Select[Any, Any]:
    if name == "doubted":
        doubts = select(doubt.c.book_id, doubt.c.reason).filter_by(project_id=project.id)
        return doubts.order_by(doubt.c.strength.desc(), doubt.c.book_id)
    disputes = select(final.c.book_id, literal("")).filter_by(project_id=project.id)
    return disputes.where(final.c.review_rank.is_not(None)).order_by(final.c.review_rank, final.c.book_id)


def _case(db: Connection, project: Project, book_id: int) -> dict[str, Any]:
    """The book's history with only its current answers. A consensus that is out of date is left out."""
    case = book_history(db, project, book_id)
    case["answers"] = [entry for entry in case["answers"] if entry["current"] and entry["kind"] in ANSWERED]
    case["version"] = {
        "ruling": case["rulings"][-1]["id"] if case["rulings"] else None,
        "answers": [entry["id"] for entry in case["answers"]],
    }
    if not case["rulings"] and not is_up_to_date(db, project, book_id):
        case["final"] = None
    return case


def _first_case(project: Project, queue: Queue, passed: Sequence[int], book_id: int | None) -> dict[str, Any]:
    with project.store.read() as db:
        counts, books = tallies(db, project), _queue(project, queue)
        waiting = {name: counts[name].total() for name in get_args(Queue)}
        remaining = books.where(books.selected_columns.book_id.not_in(passed))
        first = (book_id, "") if book_id else db.execute(remaining.limit(1)).first()
        case = first and _case(db, project, first[0]) | {"doubt": first[1]}
        return {"waiting": waiting, "case": case, "versions": current_scheme(db, project).versions}


def next_case(
    project: Project, reviewer: Person, queue: Queue, passed: Sequence[int] = (), book_id: int | None = None
) -> dict[str, Any]:
    """The first book of a queue that has not been `passed` over, or the one asked for, with both queues' lengths."""
    found = _first_case(project, queue, passed, book_id)
    if not (found["case"] and found["case"]["final"]):
        refresh_for_viewing(project)
        found = _first_case(project, queue, passed, book_id)
    if found["case"]:
        exposure.record(project, reviewer, [found["case"]["book"]["id"]])
    return found


def rule(project: Project, reviewer: Person, decision: Ruling, seen: CaseVersion | None = None) -> None:
    """Refused if the book has changed since the version that was `seen`."""
    with project.store.write() as db:
        if seen:
            case = _case(db, project, decision.book)
            if case["rulings"] and seen.ruling != case["version"]["ruling"]:
                raise ConflictError(f"{case['rulings'][-1]['name']} ruled on this book while you had it open.")
            if seen.answers not in (None, case["version"]["answers"]):
                raise ConflictError("The answers on this book changed while you had it open.")
        record_ruling(db, project, reviewer.id, decision, time.time())


def record_ruling(
    db: Connection, project: Project, person_id: int, decision: Ruling, created: float, import_id: int | None = None
) -> None:
    labels = validate_labels(current_taxonomy(db, project), decision.category, decision.genres)
    ruled = book.update().filter_by(id=decision.book, project_id=project.id, removed=False)
    if not db.execute(ruled.values(ruled=True, gold=decision.gold)).rowcount:
        raise NotFoundError(f"There is no book {decision.book}.")
    row = {"book_id": decision.book, "labels_id": labels_id(db, project, labels)}
    details = {"note": storable(decision.note), "gold": decision.gold, "created": created, "import_id": import_id}
    db.execute(ruling.insert(), row | details | {"person_id": person_id})
    decided = {"source": "ruling", "confidence": 1.0, "dispute": 0.0, "review_rank": None}
    upsert(db, final, [row | decided | {"project_id": project.id}])
    db.execute(doubt.delete().filter_by(book_id=decision.book))
    mark_changed(db, project, [decision.book])
