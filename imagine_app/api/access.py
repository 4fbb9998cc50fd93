"""Who is asking, and whether they may."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from annotation.accounts.permissions import Permission, Person
from annotation.accounts.sessions import signed_in
from imagine_app.budgets import Client
from imagine_app.services import Services

COOKIE = "imagine_session"

# Each page's address, its name in the menu, and who may open it.
PAGES = {
    "": ("Classify", Permission.VISIT),
    "label": ("Label", Permission.LABEL),
    "review": ("Review", Permission.READ),
    "books": ("Books", Permission.READ),
    "agreement": ("Agreement", Permission.READ),
    "models": ("Models", Permission.READ),
    "inspector": ("Inspector", Permission.VISIT),
    "team": ("Team", Permission.READ),
}


def person_of(services: Services, cookies: Mapping[str, str]) -> Person | None:
    return signed_in(services.store, cookies.get(COOKIE))


async def services_of(request: Request) -> Services:
    return request.app.state.services


Shared = Annotated[Services, Depends(services_of)]


async def client_of(request: Request, services: Shared) -> Client:
    person = await run_in_threadpool(person_of, services, request.cookies) if COOKIE in request.cookies else None
    return Client.of(person, request.client.host if request.client else "")


Caller = Annotated[Client, Depends(client_of)]


@dataclass(frozen=True)
class Needs:
    """A route's dependency on a permission. It gives the person."""

    may: Permission

    def __call__(self, request: Request, services: Shared) -> Person | None:
        person = None if self.may is Permission.VISIT else person_of(services, request.cookies)
        self.may.check(person)
        return person


PUBLIC = [Depends(Needs(Permission.VISIT))]
Member = Annotated[Person, Depends(Needs(Permission.ENTER))]
Labeller = Annotated[Person, Depends(Needs(Permission.LABEL))]
Reader = Annotated[Person, Depends(Needs(Permission.READ))]
Reviewer = Annotated[Person, Depends(Needs(Permission.RULE))]
