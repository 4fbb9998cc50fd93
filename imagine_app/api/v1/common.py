"""What the routes share: who is asking, in which project, paging, and labels by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from annotation.accounts.api_tokens import token_owner
from annotation.accounts.permissions import Permission, Person
from annotation.errors import NotFoundError, NotSignedInError
from annotation.projects.directory import enter
from annotation.projects.labels import genre_names, subgenre_names
from annotation.projects.project import Project
from imagine.taxonomies.taxonomy import Taxonomy
from imagine_app.api.access import API_V1, Shared

MAX_PAGE = 1000
IN_PROJECT = "/projects/{project}"


class Problem(BaseModel):
    error: str


class Given(BaseModel):
    """A request's body. A field that is not known is refused, as it is probably a typing error."""

    model_config = ConfigDict(extra="forbid")


def new_router(tag: str, prefix: str = IN_PROJECT) -> APIRouter:
    return APIRouter(
        prefix=API_V1 + prefix,
        tags=[tag],
        responses={"4XX": {"model": Problem, "description": "Refused, with the reason"}},
        generate_unique_id_function=lambda route: route.name,
    )


def _owner(
    services: Shared, token: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> Person:
    if not (person := token and token_owner(services.store, token.credentials)):
        raise NotSignedInError("Send a valid token as `Authorization: Bearer TOKEN`.")
    return person


TokenOwner = Annotated[Person, Depends(_owner)]


@dataclass(frozen=True)
class Membership:
    project: Project
    person: Person


def _needing(permission: Permission) -> Any:
    def membership(
        services: Shared, owner: TokenOwner, project: Annotated[str, Path(description="its name")]
    ) -> Membership:
        found, person = enter(services.store, owner, project)
        if not (person and person.role):  # the same for a project of others and for none
            raise NotFoundError(f"You have no project {project!r}.")
        permission.check(person)
        return Membership(found, person)

    return Depends(membership)


AsMember = Annotated[Membership, _needing(Permission.ENTER)]
AsLabeller = Annotated[Membership, _needing(Permission.LABEL)]
AsReader = Annotated[Membership, _needing(Permission.READ)]
AsReviewer = Annotated[Membership, _needing(Permission.RULE)]
AsAdmin = Annotated[Membership, _needing(Permission.MANAGE)]


class Paged(BaseModel):
    next: int | None = Field(description="the `after` of the next page; null on the last")


@dataclass(frozen=True)
class _Paging:
    after: Annotated[int, Query(ge=0, lt=2**31, description="the `next` of the page before")] = 0
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100

    def cut[T](self, items: Sequence[T], number: Callable[[T], int]) -> tuple[list[T], int | None]:
        """This page of `items`, and its `next`. They must go at least one past the page, if there are more."""
        later = sorted((item for item in items if number(item) > self.after), key=number)
        return later[: self.limit], number(later[self.limit - 1]) if later[self.limit :] else None


Paging = Annotated[_Paging, Depends()]


class Labels(BaseModel):
    category: str
    genres: list[str]
    subgenres: list[str] = Field(description="the nodes at every level below the genres")


def named_labels(taxonomy: Taxonomy, category: str | None, keys: str | None) -> dict[str, Any]:
    """The fields of `Labels`, from stored ones."""
    names = {"genres": genre_names(taxonomy, keys), "subgenres": subgenre_names(taxonomy, keys)}
    return {"category": category or "", **names}
