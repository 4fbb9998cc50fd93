"""Getting books to label, saving and listing answers, and rulings."""

import uuid
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from annotation.labelling import exposure, review, screen
from annotation.labelling.answer_list import answers_after
from annotation.labelling.answers import Id, Submission
from annotation.scheme import current_taxonomy
from imagine_app.api.v1.common import (
    AsLabeller,
    AsReader,
    AsReviewer,
    Given,
    Labels,
    Paged,
    Paging,
    named_labels,
    new_router,
)

router = new_router("answers")
MAX_AT_ONCE = 200


class LeasedBook(BaseModel):
    number: int = Field(validation_alias="id")
    title: str
    authors: list[str]
    publisher: str
    blurb: str
    cover: bool = Field(description="whether it has one")
    round: int = Field(description="0 outside rounds")
    suggestion: dict[str, str | list[str]] | None = Field(
        description="the model's labels, where the settings show them"
    )


class Leases(BaseModel):
    books: list[LeasedBook]
    status: str = Field(description="`working`, or why there is no book")
    guideline_version: int = Field(description="the one to label by, which a round may fix")


class NewAnswer(Submission, Given):
    key: str = Field(
        default_factory=lambda: uuid.uuid4().hex,
        pattern=r"^[\w-]{8,64}$",
        description="choose one, and a repeated request saves the answer once",
    )


class NewAnswers(Given):
    answers: list[NewAnswer] = Field(max_length=MAX_AT_ONCE)


class Outcome(BaseModel):
    book: int
    key: str = Field(description="give it as `replaces` to correct the answer")
    error: str | None = Field(description="why it was not saved")


class Outcomes(BaseModel):
    answers: list[Outcome]


class Answer(Labels):
    id: int
    book: int = Field(validation_alias="book_id", description="the book's number")
    record_id: str = Field(description="the book's id in its file")
    annotator: str
    key: str
    kind: Literal["label", "refer", "skip"]
    current: bool = Field(description="false for a revision that its author has replaced")
    round: int = Field(validation_alias="round_id", description="0 outside rounds; -1 for some imported skips")
    note: str
    bad_cover: bool
    bad_text: bool
    blind: bool
    suggestion_shown: bool
    gold_check: bool
    seconds: float
    taxonomy_version: int = Field(validation_alias="taxonomy_id")
    guideline_version: int = Field(validation_alias="guideline_id")
    created: datetime


class Answers(Paged):
    answers: list[Answer]


class NewRuling(review.Ruling, Given):
    replaces: int | None = Field(None, description="the id of the book's ruling, if it has one; otherwise 409")


@router.post("/leases")
def lease_books(labeller: AsLabeller, count: Annotated[int, Query(ge=1, le=MAX_AT_ONCE)] = 6) -> Leases:
    """The books that you are to label next. They are kept for you as long as the settings say."""
    reply = screen.sync(labeller.project, labeller.person.id, [], ahead=count)
    return Leases(books=reply["cards"], status=reply["status"], guideline_version=reply["versions"][1])


@router.post("/answers")
def save_answers(labeller: AsLabeller, body: NewAnswers) -> Outcomes:
    """Your answers on books that were leased to you. Each is saved or refused by itself.

    `genres` takes the names or ids of nodes at any depth.
    """
    given = [answer.model_dump() for answer in body.answers]
    refused = screen.sync(labeller.project, labeller.person.id, given, ahead=0)["refused"]
    return Outcomes(answers=[Outcome(book=a.book, key=a.key, error=refused.get(a.key)) for a in body.answers])


@router.get("/answers")
def list_answers(reader: AsReader, paging: Paging, book: Id | None = None, annotator: str | None = None) -> Answers:
    """Every revision of everyone's answers. Your own later answers on these books are not blind."""
    with reader.project.store.read() as db:
        taxonomy = current_taxonomy(db, reader.project)
        found = answers_after(db, reader.project, paging.after, paging.limit + 1, book, annotator)
    rows, following = paging.cut(found, lambda row: row["id"])
    exposure.record(reader.project, reader.person, {row["book_id"] for row in rows})
    answers = [Answer(**row | named_labels(taxonomy, row["category"], row["genres"])) for row in rows]
    return Answers(answers=answers, next=following)


@router.post("/rulings", status_code=204)
def rule(reviewer: AsReviewer, body: NewRuling) -> None:
    """Decides a book's final labels, and takes it out of the queue."""
    review.rule(reviewer.project, reviewer.person, body, review.CaseVersion(ruling=body.replaces))
