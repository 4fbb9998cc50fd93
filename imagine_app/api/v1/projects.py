"""Projects, and their settings."""

from pydantic import BaseModel, Field

from annotation.projects import deleting, directory, members
from annotation.projects.configuring import update_settings
from annotation.projects.project import Project
from annotation.projects.settings import WorkSettings, read_settings
from imagine_app.api.access import Shared
from imagine_app.api.v1.common import (
    IN_PROJECT,
    AsAdmin,
    AsMember,
    AsReader,
    Given,
    Paged,
    Paging,
    TokenOwner,
    new_router,
)

router = new_router("projects", "")


class OwnProject(BaseModel):
    name: str
    role: str = Field(description="yours")
    progress: dict[str, int] | None = Field(description="numbers of books and answers; null for an annotator")


class Projects(Paged):
    projects: list[OwnProject]


class NewName(Given):
    name: str


class NewProject(NewName):
    taxonomy: str | None = Field(None, description="as TOML; by default the included one for books")


def _described(project: Project, role: str) -> OwnProject:
    return OwnProject(name=project.name, role=role, progress=members.visible_progress(project, role))


@router.get("/projects")
def list_projects(services: Shared, person: TokenOwner, paging: Paging) -> Projects:
    """The projects that you are a member of."""
    found, following = paging.cut(members.memberships(services.store, person.id), lambda entry: entry[0].id)
    return Projects(projects=[_described(*entry) for entry in found], next=following)


@router.post("/projects", status_code=201)
def create_project(services: Shared, person: TokenOwner, body: NewProject) -> OwnProject:
    """For the admins of any project. You become its admin and only member."""
    members.check_may_create_projects(services.store, person)
    return _described(directory.create_project(services.store, body.name, body.taxonomy, person.id), "admin")


@router.get(IN_PROJECT)
def get_project(member: AsMember) -> OwnProject:
    return _described(member.project, member.person.role)


@router.patch(IN_PROJECT)
def rename_project(admin: AsAdmin, body: NewName) -> OwnProject:
    return _described(directory.rename_project(admin.project, body.name), admin.person.role)


@router.delete(IN_PROJECT, status_code=204)
def delete_project(admin: AsAdmin) -> None:
    """With its books, labels and models, for good. The first project cannot be deleted."""
    deleting.delete_project(admin.project)


@router.get(f"{IN_PROJECT}/settings")
def get_settings(reader: AsReader) -> WorkSettings:
    with reader.project.store.read() as db:
        return read_settings(db, reader.project)


@router.patch(f"{IN_PROJECT}/settings")
def change_settings(admin: AsAdmin, body: WorkSettings) -> WorkSettings:
    """A setting that is left out stays as it is."""
    return update_settings(admin.project, body.model_dump(exclude_unset=True))
