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
from imagine_app.api.access import InProject, Labeller, Member, Reader, Reviewer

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
def scheme(project: InProject, person: Member, guideline: Id | None = None) -> JSONResponse:
    return JSONResponse(screen.setup(project, person, guideline) | {"may_rule": Permission.RULE.allows(person)})


@router.post("/work")
def work(project: InProject, person: Labeller, body: Sync) -> JSONResponse:
    """Save answers, and get the next books."""
    if body.person not in {None, person.id}:
        raise NotSignedInError("Someone else has signed in on this browser. Sign in again to send your answers.")
    return JSONResponse(screen.sync(project, person.id, body.answers, body.have))


@router.get("/my-labels")
def my_labels(
    project: InProject, person: Labeller, search: str = "", page: Annotated[int, Query(ge=0, le=10**6)] = 0
) -> dict[str, Any]:
    return screen.my_labels(project, person.id, search, page)


@router.post("/review/next")
def next_case(project: InProject, person: Reader, body: CaseRequest) -> dict[str, Any]:
    if body.refresh:
        final.refresh_for_viewing(project)
    return review.next_case(project, person, body.queue, body.passed, body.book)


@router.post("/review/ruling")
def rule(project: InProject, person: Reviewer, body: RulingRequest) -> dict[str, Any]:
    review.rule(project, person, body, body.seen)
    return {"book": body.book}
