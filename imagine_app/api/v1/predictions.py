"""The subjects of some books, by the first project's model or by that of one's own project."""

import base64
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from annotation.projects.project import Project
from imagine.books.book import MAX_FIELD_CHARS, Book
from imagine.books.rows import Row, to_row
from imagine.errors import InputError, TooLargeError
from imagine.inference.prediction import Failure, Prediction
from imagine_app.api.access import Caller, Shared
from imagine_app.api.v1.common import IN_PROJECT, AsMember, new_router
from imagine_app.budgets import Client
from imagine_app.services import Services

MAX_BOOKS = 100
_LABELS = {"category", "genres", "subgenres"}  # which prediction never reads

router = new_router("predictions", "")


def decoded_cover(text: str | None) -> bytes | None:
    try:
        return base64.b64decode("".join((text or "").split()), validate=True) or None
    except ValueError as error:
        raise InputError("The cover must be an image file in base64, not a path or an address.") from error


class GivenBook(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str | None = Field(None, description="comes back in the prediction; by default the book's place, from 1")
    title: str | None = None
    blurb: str | None = None
    authors: list[str] | str | None = None
    publisher: str | None = None
    isbn: str | None = None
    cover: str | None = Field(None, description="the image file in base64; never a path or an address")
    language: str | None = None
    known_category: str | None = None
    audience: str | None = Field(None, description="children, young adult or adult")

    def row(self, number: int) -> Row:
        try:
            cover = decoded_cover(self.cover)
        except InputError as error:
            return Row(number, Book(id=(self.id or str(number))[:MAX_FIELD_CHARS]), str(error))
        record = self.model_dump(include=set(type(self).model_fields)) | {"cover": cover}
        row = to_row(number, record, lambda *_: None)
        if unused := sorted(set(self.model_extra or ()) - _LABELS):
            return replace(row, warning=f"Fields not used: {', '.join(unused)[:200]}. {row.warning}".strip())
        return row


class PredictionsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    books: list[GivenBook] = Field(description=f"at most {MAX_BOOKS}")
    min_score: float | None = Field(None, description="from 0 to 1: only subjects that reach it are given")
    read_all: bool = Field(False, description="read every cover, even where the text is sure")

    @field_validator("books", mode="before")
    @classmethod
    def _few_enough(cls, books: Any) -> Any:
        if isinstance(books, list) and len(books) > MAX_BOOKS:
            raise TooLargeError(f"There are {len(books):,} books; the limit for one request is {MAX_BOOKS}.")
        return books


class PredictionsReply(BaseModel):
    predictions: list[Prediction | Failure] = Field(description="one a book, in order")


async def _predict(
    services: Services, client: Client, body: PredictionsRequest, project: Project | None
) -> PredictionsReply:
    def answer() -> PredictionsReply:
        rows = (book.row(number) for number, book in enumerate(body.books, 1))
        answers = services.model(project=project).stream(rows, min_score=body.min_score, read_all=body.read_all)
        return PredictionsReply(predictions=list(answers))

    return await services.queues["batch"].run(client, answer)


@router.post("/predictions")
async def predict(services: Shared, client: Caller, body: PredictionsRequest) -> PredictionsReply:
    """By the first project's live model. It needs no token, and nothing is kept."""
    return await _predict(services, client, body, None)


@router.post(f"{IN_PROJECT}/predictions")
async def predict_in_project(
    member: AsMember, services: Shared, client: Caller, body: PredictionsRequest
) -> PredictionsReply:
    """By the project's live model. Nothing is kept."""
    return await _predict(services, client, body, member.project)
