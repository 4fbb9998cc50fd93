"""Who may do what. Every route and every page handler names one of these permissions."""

from dataclasses import dataclass
from enum import Enum

from annotation.errors import ForbiddenError, NotSignedInError

ROLES = ("annotator", "reviewer", "researcher", "admin")


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    role: str  # in the project at hand; "" for someone who is no member of it


class Permission(Enum):
    VISIT = None  # everyone, signed in or not
    SIGN_IN = ("", *ROLES)  # everyone who is signed in, a member or not
    ENTER = ROLES  # every member of the project
    LABEL = ("annotator", "reviewer", "admin")
    READ = ("reviewer", "researcher", "admin")
    RULE = ("reviewer", "admin")
    MANAGE = ("admin",)

    def allows(self, person: Person | None) -> bool:
        return self.value is None or (person is not None and person.role in self.value)

    def check(self, person: Person | None) -> None:
        if self.allows(person):
            return
        if person is None:
            raise NotSignedInError("Sign in to do this.")
        if not person.role:
            raise ForbiddenError("You are not a member of this project.")
        raise ForbiddenError(f"This needs the role {' or '.join(self.value or ())}; yours is {person.role}.")
