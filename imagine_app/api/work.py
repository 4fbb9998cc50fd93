"""The routes of the labelling and review screens."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from annotation.accounts.permissions import Permission
from annotation.consensus import final
from annotation.errors import NotSignedInError
from annotation.labelling import review, screen
from annotation.labelling.answers import Id
from imagine_app.api.access import Labeller, Member, Reader, Reviewer, Shared

router = APIRouter(prefix="/api")


class Sync(BaseModel):
    person: int | None = Field(None, description="whose answers these are; refused if someone else has signed in since")
    answers: list[dict[str, Any]] = Field([], max_length=200)
    have: list[int] = Field([], max_length=200)


class CaseRequest(BaseModel):
    queue: review.Queue = "disputed"
    passed: list[Id] = Field([], max_length=5000)
    book: Id | None = None
    refresh: bool = False


class RulingRequest(review.Ruling):
    seen: review.CaseVersion = review.CaseVersion()


@router.get("/scheme")
def scheme(services: Shared, person: Member) -> dict[str, Any]:
    return screen.setup(services.store, person) | {"may_rule": Permission.RULE.allows(person)}


@router.post("/work")
def work(services: Shared, person: Labeller, body: Sync) -> JSONResponse:
    """Save answers, and get the next books."""
    if body.person not in {None, person.id}:
        raise NotSignedInError("Someone else has signed in on this browser. Sign in again to send your answers.")
    return JSONResponse(screen.sync(services.store, person.id, body.answers, body.have))


@router.get("/my-labels")
def my_labels(
    services: Shared, person: Labeller, search: str = "", page: Annotated[int, Query(ge=0, le=10**6)] = 0
) -> dict[str, Any]:
    return screen.my_labels(services.store, person.id, search, page)


@router.post("/review/next")
def next_case(services: Shared, person: Reader, body: CaseRequest) -> dict[str, Any]:
    if body.refresh:
        final.refresh_for_viewing(services.store)
    return review.next_case(services.store, person, body.queue, body.passed, body.book)


@router.post("/review/ruling")
def rule(services: Shared, person: Reviewer, body: RulingRequest) -> dict[str, Any]:
    review.rule(services.store, person, body, body.seen)
    return {"book": body.book}
