"""A project's members and their roles."""

from typing import Annotated, Any, Literal

from fastapi import Path, Request
from pydantic import BaseModel, Field

from annotation.accounts import people
from annotation.projects.project import Project
from imagine_app.api.access import Shared
from imagine_app.api.v1.common import AsAdmin, AsReader, Given, Paged, Paging, new_router
from imagine_app.links import join_link

router = new_router("people")
Role = Literal["annotator", "reviewer", "researcher", "admin"]
Name = Annotated[str, Path(description="a member's")]


class Member(BaseModel):
    name: str
    role: Role
    status: str = Field(description="active, no password yet, or deactivated")


class People(Paged):
    people: list[Member]


class Invitation(Given):
    name: str
    role: Role = "annotator"


class Invited(Member):
    link: str | None = Field(description="with which they choose a password, once; null if the account existed")


class RoleChange(Given):
    role: Role
    replaces: Role | None = Field(None, description="the role that you saw; 409 if it has changed")


def _fields(row: Any) -> dict[str, Any]:
    return {"name": row.name, "role": row.role, "status": people.account_status(row)}


def _member(project: Project, name: str) -> dict[str, Any]:
    return _fields(people.find_member(project, name))


@router.get("/people")
def list_people(reader: AsReader, paging: Paging) -> People:
    rows, following = paging.cut(people.list_people(reader.project), lambda row: row.id)
    return People(people=[Member(**_fields(row)) for row in rows], next=following)


@router.post("/people", status_code=201)
def invite(admin: AsAdmin, services: Shared, request: Request, body: Invitation) -> Invited:
    """Makes the person a member, and their account if they have none."""
    token = people.invite(admin.project, body.name, body.role)
    link = token and join_link(services.public_url or str(request.base_url), token)
    return Invited(**_member(admin.project, body.name), link=link)


@router.put("/people/{name:path}")
def set_role(admin: AsAdmin, name: Name, body: RoleChange) -> Member:
    people.set_role(admin.project, _member(admin.project, name)["name"], body.role, body.replaces)
    return Member(**_member(admin.project, name))


@router.delete("/people/{name:path}", status_code=204)
def remove_member(admin: AsAdmin, name: Name) -> None:
    """Their account and their answers stay."""
    people.remove_member(admin.project, name)
