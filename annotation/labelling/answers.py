"""Saving people's answers. An answer is never changed: a correction is a new revision."""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, bindparam, exists, select

from annotation.errors import ConflictError
from annotation.labelling import queue, round_queue
from annotation.projects.changes import mark_changed
from annotation.projects.labels import NO_LABELS, labels_id, validate_labels
from annotation.projects.project import Project
from annotation.scheme import AnnotationScheme
from annotation.store.database import upsert
from annotation.store.schema import NO_ROUND, answer, assignment, exposure
from imagine.books.book import storable
from imagine.errors import InputError

MAX_NOTE_CHARS = 2000
ANSWERED = ("label", "refer")  # the kinds that count toward a book's answers
Id = Annotated[int, Field(ge=1, lt=2**31)]

_SAVED = select(answer.c.id).filter_by(book_id=bindparam("book"), person_id=bindparam("person"), key=bindparam("key"))
_EXPOSED = exists().where(exposure.c.book_id == assignment.c.book_id, exposure.c.person_id == assignment.c.person_id)
_OWN = (assignment.c.book_id == bindparam("book"), assignment.c.person_id == bindparam("person"))
_ASSIGNMENTS = (
    select(assignment, _EXPOSED.label("exposed"), answer.c.key)
    .outerjoin(answer, answer.c.id == assignment.c.answer_id)
    .where(*_OWN, assignment.c.project_id == bindparam("project"))
)
_INSERT = answer.insert().returning(answer.c.id)


class AnswerFields(BaseModel):
    """A person's answer on a book. `skip` on an answered book withdraws the answer."""

    kind: Literal["label", "refer", "skip"] = "label"
    category: str = Field("", max_length=200)
    genres: list[Annotated[str, Field(max_length=2000)]] = Field([], max_length=100, description="nodes of any depth")
    note: str = Field("", max_length=MAX_NOTE_CHARS)
    bad_cover: bool = False
    bad_text: bool = False
    seconds: float = Field(0, ge=0, allow_inf_nan=False)

    def columns(self, db: Connection, project: Project, scheme: AnnotationScheme) -> dict[str, Any]:
        labels = validate_labels(scheme.taxonomy, self.category, self.genres) if self.kind == "label" else NO_LABELS
        own = self.model_dump(include={"kind", "bad_cover", "bad_text", "seconds"})
        return (
            own
            | {"labels_id": labels_id(db, project, labels)}
            | {"note": storable(self.note), "taxonomy_id": scheme.taxonomy_id, "guideline_id": scheme.guideline_id}
        )


class Submission(AnswerFields):
    key: str = Field(pattern=r"^[\w-]{8,64}$")
    book: Id
    guideline: Id | None = Field(None, description="the version that was on the screen")
    replaces: str = Field("", description="the key of the person's earlier answer that was on the screen")
    round: int | None = Field(None, description="the card's; by default the one in which the person holds the book")


def is_saved(db: Connection, person_id: int, book_id: int, key: str) -> bool:
    return db.scalar(_SAVED, {"book": book_id, "person": person_id, "key": key}) is not None


def save(db: Connection, project: Project, person_id: int, submission: Submission, scheme: AnnotationScheme) -> None:
    """Keeps the answer even if its lease has expired. Saving the same key again does nothing."""
    if is_saved(db, person_id, submission.book, submission.key):
        return
    given = db.execute(_ASSIGNMENTS, {"project": project.id, "book": submission.book, "person": person_id}).all()
    before = max(
        (row for row in given if submission.round in {None, row.round_id}),
        key=lambda row: (row.state == "leased", row.key == submission.replaces, row.answer_id or 0, row.expires),
        default=None,
    )
    if before is None:
        raise InputError("This book was not given to you.")
    if before.key not in {None, submission.replaces} or (before.superseded and before.state in ANSWERED):
        raise ConflictError("You answered this book in another tab or browser meanwhile.")
    guideline = submission.guideline or round_queue.guideline_of(db, before.round_id) or scheme.guideline_id
    shown = before.suggestion_id is not None
    facts = {
        "key": submission.key,
        "suggestion_shown": shown,
        "blind": not (before.exposed or any(row.suggestion_id for row in given)),
        "gold_check": before.gold_check,
        "guideline_id": min(guideline, scheme.guideline_id),
        "created": time.time(),
    }
    current = next((row for row in given if row.answer_id and not row.superseded), before)
    _append(db, project, submission.columns(db, project, scheme) | facts, before, current)


def _append(db: Connection, project: Project, columns: dict[str, Any], before: Row[Any], current: Row[Any]) -> None:
    """Adds a revision to the assignment `before`, and updates the book's counts.

    A person has an assignment for each round that gave them the book, and the answer of the `current` one counts.
    The new answer takes its place, unless it is a skip in another round.
    """
    book_id, round_id, state = before.book_id, before.round_id, before.state
    place = {"book_id": book_id, "person_id": before.person_id, "round_id": round_id}
    answer_id = db.execute(_INSERT, columns | place).scalar_one()
    counts = columns["kind"] in ANSWERED
    superseded = current is not before and not counts
    if current is not before and counts:
        db.execute(assignment.update().filter_by(**place | {"round_id": current.round_id}).values(superseded=True))
    had = current.state in ANSWERED and not current.gold_check
    more = 0 if superseded else (counts and not columns["gold_check"]) - had
    held = state == "leased" and round_id == NO_ROUND and not columns["gold_check"]
    queue.recount(db, project, book_id, more - held, more)
    if round_id != NO_ROUND:
        taken, answers = counts - (state in {"leased", *ANSWERED}), counts - (state in ANSWERED)
        round_queue.recount(db, round_id, book_id, taken, answers)
    row = place | {
        "project_id": project.id,
        "state": columns["kind"],
        "expires": 0,
        "gold_check": columns["gold_check"],
        "superseded": superseded,
        "answer_id": answer_id,
    }
    upsert(db, assignment, [row | ({"blind_answer_id": answer_id} if columns["blind"] else {})])
    mark_changed(db, project, [book_id])
