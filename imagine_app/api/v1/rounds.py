"""Rounds: a set of books, the people who label it, its overlap and its guidelines."""

from datetime import datetime

from pydantic import Field

from annotation.labelling import rounds
from annotation.labelling.answers import Id
from imagine_app.api.v1.common import AsAdmin, AsReader, Given, Paged, Paging, new_router

router = new_router("rounds")


class Round(rounds.Round):
    created: datetime  # type: ignore[assignment]
    closed: datetime | None  # type: ignore[assignment]


class Rounds(Paged):
    rounds: list[Round]


class RoundPeople(Given):
    people: list[str] = Field(max_length=1000)


def _shown(found: rounds.Round) -> Round:
    return Round(**found.model_dump())


@router.get("/rounds")
def list_rounds(reader: AsReader, paging: Paging) -> Rounds:
    found, following = paging.cut(rounds.list_rounds(reader.project), lambda entry: entry.id)
    return Rounds(rounds=list(map(_shown, found)), next=following)


@router.post("/rounds", status_code=201)
def create_round(admin: AsAdmin, body: rounds.RoundPlan) -> Round:
    """Until it is closed, only its people get its books, and they get no others."""
    return _shown(rounds.create_round(admin.project, body))


@router.get("/rounds/{round_id}")
def get_round(reader: AsReader, round_id: Id) -> Round:
    return _shown(rounds.find_round(reader.project, round_id))


@router.put("/rounds/{round_id}/people")
def set_round_people(admin: AsAdmin, round_id: Id, body: RoundPeople) -> Round:
    """The answers of those who leave still count."""
    return _shown(rounds.set_people(admin.project, round_id, body.people))


@router.post("/rounds/{round_id}/close")
def close_round(admin: AsAdmin, round_id: Id) -> Round:
    """Stores its agreement for good, and returns its books and people to the ordinary queue."""
    return _shown(rounds.close_round(admin.project, round_id))


@router.post("/rounds/{round_id}/again", status_code=201)
def issue_round_again(admin: AsAdmin, round_id: Id, name: str = "") -> Round:
    """Closes it, and opens a blind one with the same books, people and overlap under the latest guidelines."""
    return _shown(rounds.issue_again(admin.project, round_id, name))


@router.delete("/rounds/{round_id}", status_code=204)
def delete_round(admin: AsAdmin, round_id: Id) -> None:
    """Only one in which nobody has answered."""
    rounds.delete_round(admin.project, round_id)
