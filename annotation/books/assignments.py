"""Deriving assignments and books' counts from answers, after answers were imported, deleted or moved in bulk."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from annotation.labelling.answers import ANSWERED
from annotation.labelling.settled_books import release
from annotation.projects.changes import mark_changed
from annotation.projects.project import Project
from annotation.store.database import bulk_insert
from annotation.store.schema import NO_ROUND, answer, assignment, book, round_book, ruling, settlement


class Given(NamedTuple):
    """What an assignment depends on of an answer."""

    id: int
    book_id: int
    person_id: int
    round_id: int
    kind: str
    blind: bool
    gold_check: bool


class Assignment(NamedTuple):
    book_id: int
    person_id: int
    round_id: int
    project_id: int
    state: str
    expires: float
    gold_check: bool
    superseded: bool
    suggestion_id: int | None
    answer_id: int | None
    blind_answer_id: int | None

    @property
    def counts(self) -> bool:
        return self.state in ANSWERED and not self.gold_check


def assignments_of(project: Project, answers: Iterable[Given]) -> dict[tuple[int, int, int], Assignment]:
    """By book, person and round. `answers` are all of those books', oldest first."""
    found: dict[tuple[int, int, int], Assignment] = {}
    current_round: dict[tuple[int, int], int] = {}
    for number, book_id, person_id, round_id, kind, blind, gold_check in answers:
        key, earlier_round = (book_id, person_id, round_id), current_round.setdefault((book_id, person_id), round_id)
        blind_id = number if blind else found[key].blind_answer_id if key in found else None
        superseded = earlier_round != round_id and kind not in ANSWERED  # a skip in a round withdraws no other answer
        found[key] = Assignment(*key, project.id, kind, 0.0, gold_check, superseded, None, number, blind_id)
        if earlier_round != round_id and not superseded:
            earlier, current_round[book_id, person_id] = (book_id, person_id, earlier_round), round_id
            found[earlier] = found[earlier]._replace(superseded=True)
    return found


def rebuild(db: Connection, project: Project, book_ids: Collection[int]) -> None:
    """Sets these books' assignments, counts and ruled and gold flags from their answers and rulings. Leases stay."""
    if not book_ids:
        return

    def rows(table: Any, names: Iterable[str]) -> Any:
        query = select(*(table.c[name] for name in names)).where(table.c.book_id.in_(book_ids))
        return db.execute(query.order_by(*table.primary_key)).all()

    found = assignments_of(project, rows(answer, Given._fields))
    for old in map(Assignment._make, rows(assignment, Assignment._fields)):
        if old[:3] in found:
            found[old[:3]] = found[old[:3]]._replace(suggestion_id=old.suggestion_id)
        elif old.answer_id is None:
            found[old[:3]] = old
    db.execute(assignment.delete().where(assignment.c.book_id.in_(book_ids)))
    bulk_insert(db, assignment.name, Assignment._fields, found.values())
    current = Counter(entry.book_id for entry in found.values() if entry.counts and not entry.superseded)
    answered = Counter((entry.book_id, entry.round_id) for entry in found.values() if entry.counts)
    leased = Counter((e.book_id, e.round_id) for e in found.values() if e.state == "leased" and not e.gold_check)
    gold = dict(rows(ruling, ("book_id", "gold")))
    books = [
        {"book": key, "answers": current[key], "taken": current[key] + leased[key, NO_ROUND]}
        | {"ruled": key in gold, "gold": gold.get(key, False)}
        for key in book_ids
    ]
    db.execute(book.update().where(book.c.id == bindparam("book")), books)
    if in_rounds := [
        {"book": key[0], "round": key[1], "answers": answered[key], "taken": answered[key] + leased[key]}
        for key in map(tuple, rows(round_book, ("book_id", "round_id")))
    ]:
        db.execute(round_book.update().filter_by(book_id=bindparam("book"), round_id=bindparam("round")), in_rounds)
    release(db, project, settlement.c.book_id.in_(list(current)) & ~settlement.c.audit)
    mark_changed(db, project, book_ids)
