"""Rounds: a set of books, the people who label it, its overlap and its version of the guidelines."""

import random
import time
from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, case, exists, func, select

from annotation.accounts.people import name_key
from annotation.accounts.permissions import Permission
from annotation.agreement.by_round import compute_figures, round_row
from annotation.consensus.final import refresh_for_viewing
from annotation.errors import ConflictError, NotFoundError
from annotation.labelling.answers import Id
from annotation.labelling.round_books import Selection, select_books
from annotation.projects.project import Project
from annotation.scheme import current_scheme
from annotation.store.database import bulk_insert
from annotation.store.schema import assignment, book, labelling_round, member, person, round_book, round_member
from imagine.books.book import storable
from imagine.config import FrozenModel
from imagine.errors import InputError, TooLargeError

MAX_BOOKS = 100_000


class RoundPlan(FrozenModel):
    name: str = Field(max_length=100)
    selection: Selection = Selection()
    people: list[str] = Field(max_length=1000, description="names of members who may label")
    answers_per_book: int | None = Field(
        default=None, ge=1, le=50, description="by default, everyone labels every book"
    )
    guideline: Id | None = Field(default=None, description="a version; by default the latest")


class Round(FrozenModel):
    id: int
    name: str
    selected_as: str = Field(description="how its books were chosen, in words")
    people: list[str]
    answers_per_book: int
    guideline: int
    books: int
    complete: int = Field(description="books that have all their answers")
    answers: int
    created: float
    closed: float | None


def labellers(db: Connection, project: Project) -> Sequence[Row[Any, Any]]:
    """The `id` and `name` of those who can be in a round."""
    query = select(person.c.id, person.c.name).join(member).where(member.c.project_id == project.id, person.c.active)
    return db.execute(query.where(member.c.role.in_(Permission.LABEL.value)).order_by(person.c.name_key)).all()


def preview(project: Project, selection: Selection) -> tuple[list[int], str]:
    """The ids of the books that a round would get, and how they were chosen in words."""
    if selection.status or selection.category or selection.genre:
        refresh_for_viewing(project)
    with project.store.read() as db:
        return select_books(db, project, selection)


def create_round(project: Project, plan: RoundPlan) -> Round:
    """Until it is closed, only its people get its books, and they get no others."""
    if not (name := " ".join(storable(plan.name).split())):
        raise InputError("The round needs a name.")
    book_ids, selected_as = preview(project, plan.selection)
    if not book_ids:
        raise InputError("No book meets these conditions.")
    if len(book_ids) > MAX_BOOKS:
        raise TooLargeError(f"A round takes at most {MAX_BOOKS:,} books, not {len(book_ids):,}. Draw a sample.")
    with project.store.write() as db:
        if _named(db, project, name):
            raise ConflictError(f"There is a round “{name}” already.")
        people, latest = (
            _person_ids(db, project, plan.people, plan.answers_per_book),
            current_scheme(db, project).guideline_id,
        )
        if (plan.guideline or latest) > latest:
            raise InputError(f"The guidelines have no version {plan.guideline}; the latest is {latest}.")
        row = {
            "project_id": project.id,
            "name": name,
            "selection": plan.selection.model_dump(exclude_defaults=True) | {"words": storable(selected_as)},
            "answers_per_book": plan.answers_per_book or len(people),
            "guideline_id": plan.guideline or latest,
            "created": time.time(),
        }
        round_id = db.execute(labelling_round.insert().returning(labelling_round.c.id), row).scalar_one()
        db.execute(round_member.insert(), [{"round_id": round_id, "person_id": key} for key in people])
        columns = ("round_id", "book_id", "rank", "answers", "taken")
        bulk_insert(db, round_book.name, columns, ((round_id, key, random.random(), 0, 0) for key in book_ids))
        _reserve_books(db, round_id)
        return _described(db, round_row(db, project, round_id))


def issue_again(project: Project, round_id: int, name: str = "") -> Round:
    """Closes the round, and opens one with the same books, people and overlap under the latest guidelines."""
    earlier = find_round(project, round_id)
    with project.store.read() as db:
        able = {row.name for row in labellers(db, project)}
    people = [own for own in earlier.people if own in able]
    plan = RoundPlan(
        name=name.strip()[:100] or f"{earlier.name[:90]}, again",
        selection=Selection(round_id=round_id),
        people=people,
        answers_per_book=min(earlier.answers_per_book, len(people), 50) or None,
    )
    again = create_round(project, plan)
    close_round(project, round_id)
    return again


def close_round(project: Project, round_id: int) -> Round:
    """Stores its agreement for good, and returns its books and people to the ordinary queue. Closing twice does nothing."""
    with project.store.write() as db:
        if not round_row(db, project, round_id).closed:
            db.execute(labelling_round.update().filter_by(id=round_id).values(closed=time.time()))
            db.execute(assignment.update().filter_by(state="leased", round_id=round_id).values(expires=0))
            _reserve_books(db, round_id)
        stored = round_row(db, project, round_id).figures
    if not stored:
        figures = compute_figures(project, round_id)
        with project.store.write() as db:
            db.execute(labelling_round.update().filter_by(id=round_id).values(figures=figures))
    return find_round(project, round_id)


def delete_round(project: Project, round_id: int) -> None:
    """Only one in which nobody has answered."""
    own = assignment.c.round_id == round_id, assignment.c.book_id.in_(_books_of(round_id))
    with project.store.write() as db:
        name = round_row(db, project, round_id).name
        if db.scalar(select(exists().where(*own, assignment.c.answer_id.is_not(None)))):
            raise ConflictError(f"People have answered in “{name}”, so it stays. Close it instead.")
        db.execute(labelling_round.update().filter_by(id=round_id).values(closed=time.time()))
        _reserve_books(db, round_id)
        db.execute(assignment.delete().where(*own))
        for table in (round_book, round_member):
            db.execute(table.delete().filter_by(round_id=round_id))
        db.execute(labelling_round.delete().filter_by(id=round_id))


def set_people(project: Project, round_id: int, names: Sequence[str]) -> Round:
    """Replaces the people of an open round. The answers of those who leave still count."""
    with project.store.write() as db:
        if (found := round_row(db, project, round_id)).closed:
            raise ConflictError(f"“{found.name}” is closed.")
        people = _person_ids(db, project, names)
        db.execute(round_member.delete().filter_by(round_id=round_id))
        db.execute(round_member.insert(), [{"round_id": round_id, "person_id": key} for key in people])
        leased = assignment.update().filter_by(state="leased", round_id=round_id)
        db.execute(leased.where(assignment.c.person_id.not_in(people)).values(expires=0))
        return _described(db, found)


def list_rounds(project: Project) -> list[Round]:
    """Oldest first."""
    query = select(labelling_round).filter_by(project_id=project.id).order_by(labelling_round.c.id)
    with project.store.read() as db:
        return [_described(db, row) for row in db.execute(query).all()]


def find_round(project: Project, id_or_name: int | str) -> Round:
    with project.store.read() as db:
        if not (round_id := _named(db, project, id_or_name) if isinstance(id_or_name, str) else id_or_name):
            raise NotFoundError(f"There is no round {id_or_name!r}.")
        return _described(db, round_row(db, project, round_id))


def _named(db: Connection, project: Project, name: str) -> int | None:
    rounds = db.execute(select(labelling_round.c.id, labelling_round.c.name).filter_by(project_id=project.id)).all()
    return next((row.id for row in rounds if name_key(row.name) == name_key(name)), None)


def _person_ids(db: Connection, project: Project, names: Sequence[str], needed: int | None = None) -> set[int]:
    able = {name_key(row.name): row.id for row in labellers(db, project)}
    if unknown := [name for name in names if name_key(name) not in able]:
        raise InputError(f"{unknown[0]} is not a member of this project who may label.")
    if not (people := {able[name_key(name)] for name in names}):
        raise InputError("Choose the people of the round.")
    if needed and needed > len(people):
        raise InputError(f"Each book is to get {needed} answers, so the round needs at least {needed} people.")
    return people


def _books_of(round_id: int) -> Any:
    return select(round_book.c.book_id).filter_by(round_id=round_id)


def _reserve_books(db: Connection, round_id: int) -> None:
    """Each of the round's books is reserved if it is in any open round."""
    other = round_book.alias("other")
    in_open_round = exists().where(
        other.c.book_id == book.c.id, labelling_round.c.id == other.c.round_id, labelling_round.c.closed.is_(None)
    )
    db.execute(book.update().where(book.c.id.in_(_books_of(round_id))).values(reserved=in_open_round))


def _described(db: Connection, row: Row[Any]) -> Round:
    full = round_book.c.answers >= row.answers_per_book
    sums = (func.count(), func.count(case((full, 1))), func.coalesce(func.sum(round_book.c.answers), 0))
    counted = select(*sums).join_from(round_book, book).where(round_book.c.round_id == row.id)
    books, complete, answers = db.execute(counted.where(~book.c.removed | (round_book.c.answers > 0))).one()
    people = select(person.c.name).join(round_member).filter_by(round_id=row.id).order_by(person.c.name_key)
    return Round(
        id=row.id,
        name=row.name,
        selected_as=row.selection.get("words", ""),
        people=list(db.scalars(people)),
        answers_per_book=row.answers_per_book,
        guideline=row.guideline_id,
        books=books,
        complete=complete,
        answers=answers,
        created=row.created,
        closed=row.closed,
    )
