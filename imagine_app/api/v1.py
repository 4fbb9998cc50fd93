"""The versioned JSON API."""

import base64
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, ConfigDict, Field, field_validator

from imagine.books.book import MAX_FIELD_CHARS, Book
from imagine.books.rows import Row, to_row
from imagine.errors import TooLargeError
from imagine_app.api.access import PUBLIC, Caller, Shared

MAX_BOOKS = 100
_NOT_BASE64 = "The cover must be an image file in base64, not a path or an address."
_LABELS = {"category", "genres", "subgenres"}  # which prediction never reads

router = APIRouter(prefix="/api/v1", dependencies=PUBLIC)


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
            cover = base64.b64decode("".join((self.cover or "").split()), validate=True)
        except ValueError:
            return Row(number, Book(id=(self.id or str(number))[:MAX_FIELD_CHARS]), _NOT_BASE64)
        record = self.model_dump(include=set(GivenBook.model_fields)) | {"cover": cover or None}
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
    predictions: list[dict[str, Any]] = Field(description="one a book, in order; `id` and `error` for a bad one")


@router.post("/predictions")
async def predictions(services: Shared, client: Caller, body: PredictionsRequest) -> PredictionsReply:
    """The subjects of some books. Nothing is kept."""

    def answer() -> PredictionsReply:
        rows = (book.row(number) for number, book in enumerate(body.books, 1))
        answers = services.model().stream(rows, min_score=body.min_score, read_all=body.read_all)
        return PredictionsReply(predictions=list(map(dict, answers)))

    return await services.queues["batch"].run(client, answer)


@router.get("/openapi.json", include_in_schema=False)
def describe(request: Request) -> dict[str, Any]:
    return get_openapi(title=request.app.title, version=request.app.version, routes=router.routes)
