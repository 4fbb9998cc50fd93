"""Who is asking, and whether they may."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from annotation.policy import May, Person
from annotation.sessions import signed_in
from imagine_app.services import Services

COOKIE = "imagine_session"

# Each page's address, its name in the menu, and who may open it.
PAGES = {
    "": ("Classify", May.VISIT),
    "label": ("Label", May.LABEL),
    "review": ("Review", May.READ),
    "books": ("Books", May.READ),
    "agreement": ("Agreement", May.READ),
    "models": ("Models", May.READ),
    "inspector": ("Inspector", May.VISIT),
    "team": ("Team", May.READ),
}


def person_of(services: Services, cookies: Mapping[str, str]) -> Person | None:
    return signed_in(services.store, cookies.get(COOKIE))


async def services_of(request: Request) -> Services:
    return request.app.state.services


Shared = Annotated[Services, Depends(services_of)]


@dataclass(frozen=True)
class Needs:
    """A route's dependency on a permission. It gives the person."""

    may: May

    def __call__(self, request: Request, services: Shared) -> Person | None:
        person = None if self.may is May.VISIT else person_of(services, request.cookies)
        self.may.check(person)
        return person


PUBLIC = [Depends(Needs(May.VISIT))]
Member = Annotated[Person, Depends(Needs(May.ENTER))]
Labeller = Annotated[Person, Depends(Needs(May.LABEL))]
Reader = Annotated[Person, Depends(Needs(May.READ))]
Reviewer = Annotated[Person, Depends(Needs(May.RULE))]
