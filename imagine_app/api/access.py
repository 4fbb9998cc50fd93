"""Who is asking, and whether they may."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from annotation.accounts.api_tokens import token_owner
from annotation.accounts.permissions import Permission, Person
from annotation.accounts.sessions import signed_in
from annotation.projects.directory import FIRST_PROJECT_NAME, enter
from annotation.projects.project import Project
from imagine_app.budgets import Client
from imagine_app.services import Services

COOKIE = "imagine_session"
API_V1 = "/api/v1"  # takes tokens, and no cookie

# Each page's address, its name in the menu, and who may open it.
PAGES = {
    "": ("Classify", Permission.VISIT),
    "label": ("Label", Permission.LABEL),
    "review": ("Review", Permission.READ),
    "books": ("Books", Permission.READ),
    "rounds": ("Rounds", Permission.READ),
    "agreement": ("Agreement", Permission.READ),
    "models": ("Models", Permission.READ),
    "inspector": ("Inspector", Permission.VISIT),
    "team": ("Team", Permission.READ),
    "projects": ("Projects", Permission.SIGN_IN),
}
_HOME_PAGES = {"annotator": "label", "reviewer": "review", "researcher": "inspector", "admin": "books"}


def home_page(role: str, wanted: str | None = None) -> str:
    """The `wanted` page if the role may open it, or else the role's usual one."""
    if wanted in PAGES and PAGES[wanted][1].allows(Person(0, "", role)):
        return wanted
    return _HOME_PAGES.get(role, "projects")


def page_address(page: str, project: Project) -> str:
    """Relative. An address without a project means the first one."""
    return (page or "./") + ("" if project.is_first else f"?{urlencode({'project': project.name})}")


def identify(services: Services, request: Any) -> tuple[Project, Person | None]:
    """The project that `?project=NAME` asks for, and the person with their role in it. `request` may be Gradio's.

    Without a name it is always the first project, so that an open tab never moves to another.
    """
    person = signed_in(services.store, dict(request.cookies).get(COOKIE))
    return enter(services.store, person, dict(request.query_params).get("project") or FIRST_PROJECT_NAME)


async def services_of(request: Request) -> Services:
    return request.app.state.services


Shared = Annotated[Services, Depends(services_of)]


async def client_of(request: Request, services: Shared) -> Client:
    person, secret = None, request.headers.get("authorization", "").partition(" ")[2].strip()
    if secret and request.scope["path"].startswith(API_V1):
        person = await run_in_threadpool(token_owner, services.store, secret)
    elif COOKIE in request.cookies:
        _, person = await run_in_threadpool(identify, services, request)
    return Client.of(person, request.client.host if request.client else "")


Caller = Annotated[Client, Depends(client_of)]


@dataclass(frozen=True)
class Needs:
    """A route's dependency on a permission. It gives the person."""

    may: Permission

    def __call__(self, request: Request, services: Shared) -> Person | None:
        if self.may is Permission.VISIT:
            return None
        if not hasattr(request.state, "project"):  # once for all of a route's dependencies
            request.state.project, request.state.person = identify(services, request)
        self.may.check(request.state.person)
        return request.state.person


PUBLIC = [Depends(Needs(Permission.VISIT))]
SignedIn = Annotated[Person, Depends(Needs(Permission.SIGN_IN))]
Member = Annotated[Person, Depends(Needs(Permission.ENTER))]
Labeller = Annotated[Person, Depends(Needs(Permission.LABEL))]
Reader = Annotated[Person, Depends(Needs(Permission.READ))]
Reviewer = Annotated[Person, Depends(Needs(Permission.RULE))]


async def project_of(request: Request, _: Member) -> Project:
    return request.state.project


InProject = Annotated[Project, Depends(project_of)]  # only for its members; a route names the role that it needs too
