"""Saving people's answers. An answer is never changed: a correction is a new revision."""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, bindparam, exists, select

from annotation.errors import ConflictError
from annotation.labelling.queue import recount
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
_ASSIGNMENT = (
    select(assignment, _EXPOSED.label("exposed"), answer.c.key)
    .outerjoin(answer, answer.c.id == assignment.c.answer_id)
    .where(assignment.c.book_id == bindparam("book"), assignment.c.person_id == bindparam("person"))
    .where(assignment.c.project_id == bindparam("project"), assignment.c.round_id == NO_ROUND)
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


def is_saved(db: Connection, person_id: int, book_id: int, key: str) -> bool:
    return db.scalar(_SAVED, {"book": book_id, "person": person_id, "key": key}) is not None


def assignment_of(db: Connection, project: Project, person_id: int, book_id: int) -> Row[Any] | None:
    return db.execute(_ASSIGNMENT, {"project": project.id, "book": book_id, "person": person_id}).first()


def save(db: Connection, project: Project, person_id: int, submission: Submission, scheme: AnnotationScheme) -> None:
    """Keeps the answer even if its lease has expired. Saving the same key again does nothing."""
    if is_saved(db, person_id, submission.book, submission.key):
        return
    before = assignment_of(db, project, person_id, submission.book)
    if before is None:
        raise InputError("This book was not given to you.")
    if before.key not in {None, submission.replaces}:
        raise ConflictError("You answered this book in another tab or browser meanwhile.")
    shown = before.suggestion_id is not None
    facts = {
        "key": submission.key,
        "suggestion_shown": shown,
        "blind": not (shown or before.exposed),
        "gold_check": before.gold_check,
        "guideline_id": min(submission.guideline or scheme.guideline_id, scheme.guideline_id),
        "created": time.time(),
    }
    append(db, project, person_id, submission.book, submission.columns(db, project, scheme) | facts, before)


def append(
    db: Connection, project: Project, person_id: int, book_id: int, columns: dict[str, Any], before: Row[Any] | None
) -> None:
    """Add a revision, make it the current one, and update the book's counts."""
    answer_id = db.execute(_INSERT, columns | {"book_id": book_id, "person_id": person_id}).scalar_one()
    state, counts = before.state if before else "expired", columns["kind"] in ANSWERED
    if not columns["gold_check"]:
        recount(db, book_id, counts - (state in {"leased", *ANSWERED}), counts - (state in ANSWERED))
    row = {
        "book_id": book_id,
        "person_id": person_id,
        "round_id": NO_ROUND,
        "project_id": project.id,
        "state": columns["kind"],
        "expires": 0,
        "gold_check": columns["gold_check"],
        "answer_id": answer_id,
    }
    upsert(db, assignment, [row | ({"blind_answer_id": answer_id} if columns["blind"] else {})])
    mark_changed(db, project, [book_id])
