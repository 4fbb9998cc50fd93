"""The data of the labelling screen: saving answers, the next books, and My labels. Nothing here shows anyone else's labels."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection, Row, bindparam, func, select

from annotation.accounts.permissions import Person
from annotation.books.catalogue import PAGE, display_fields
from annotation.books.search import search_conditions
from annotation.errors import ConflictError
from annotation.labelling.answers import ANSWERED, Submission, save
from annotation.labelling.queue import LEASES_PER_PERSON, lease
from annotation.labelling.round_queue import ISSUED_AGAIN
from annotation.projects.labels import node_keys
from annotation.projects.project import Project
from annotation.projects.settings import read_settings
from annotation.scheme import current_scheme, text_of
from annotation.store import schema
from annotation.store.schema import NO_ROUND, answer, assignment, book, label_set, suggestion
from imagine.errors import InputError, first_problem

_suggested = label_set.alias("suggested")
_MINE = (assignment.c.project_id == bindparam("project"), assignment.c.person_id == bindparam("person"))
_CARDS = (
    select(book, _suggested.c.category.label("suggested_category"), _suggested.c.genres.label("suggested_genres"))
    .add_columns(assignment.c.round_id)
    .select_from(assignment.join(book, book.c.id == assignment.c.book_id))
    .outerjoin(suggestion, suggestion.c.id == assignment.c.suggestion_id)
    .outerjoin(_suggested, _suggested.c.id == suggestion.c.labels_id)
    .where(*_MINE)
)
_CARDS_BY_ID = _CARDS.where(
    assignment.c.book_id.in_(bindparam("books", expanding=True)), assignment.c.round_id == bindparam("round")
)
_DONE = select(func.count()).where(*_MINE, assignment.c.state.in_(ANSWERED))
_OWN = ("key", "kind", "category", "genres", "note", "bad_cover", "bad_text")
_ANSWERED_CARDS = (
    _CARDS.add_columns(*((answer if name in answer.c else label_set).c[name] for name in _OWN))
    .join(answer, answer.c.id == assignment.c.answer_id)
    .join(label_set, label_set.c.id == answer.c.labels_id)
)


def sync(
    project: Project,
    person_id: int,
    answers: Sequence[dict[str, Any]],
    have: Sequence[int] = (),
    ahead: int = LEASES_PER_PERSON,
) -> dict[str, Any]:
    """Save or refuse each answer in order, then lease books. `cards` holds the leased books that are not in `have`.

    For an answer that was refused as a conflict, `newer` holds the stored answer.
    """
    saved, refused, newer = [], {}, {}
    with project.store.write() as db:
        scheme, settings = current_scheme(db, project), read_settings(db, project)
        for fields in answers:
            key = str(fields.get("key"))
            try:
                save(db, project, person_id, Submission.model_validate(fields), scheme)
                saved.append(key)
            except ValidationError as error:
                refused[key] = first_problem(error.errors())
            except InputError as error:
                refused[key] = str(error)
                if isinstance(error, ConflictError):
                    stored = (
                        _ANSWERED_CARDS.where(book.c.id == int(fields["book"])).order_by(answer.c.id.desc()).limit(1)
                    )
                    newer[key] = _own_answer(db.execute(stored, {"project": project.id, "person": person_id}).one())
        held, status, current = lease(db, project, person_id, settings, ahead)
        wanted = [book_id for book_id in held if book_id not in have]
        return {
            "saved": saved,
            "refused": refused,
            "newer": newer,
            "held": held,
            "cards": _cards(db, project, person_id, current.id if current else NO_ROUND, wanted),
            "status": status,
            "round": current and {"id": current.id, "name": current.name},
            "versions": [scheme.taxonomy_id, current.guideline_id if current else scheme.guideline_id],
        }


def setup(project: Project, person: Person, guideline: int | None = None) -> dict[str, Any]:
    """What a screen needs before its first book. `namespace` keeps apart what browsers store for different people, projects and stores.

    `guideline` asks for a round's version in place of the latest.
    """
    with project.store.read() as db:
        scheme = current_scheme(db, project)
        if guideline and guideline < scheme.guideline_id:
            scheme = scheme._replace(
                guideline_id=guideline, guidelines=text_of(db, project, schema.guideline, guideline)
            )
        joined = db.scalar(select(schema.person.c.created).where(schema.person.c.id == person.id))
        return {
            "person": person.id,
            "namespace": f"imagine:{person.id}:{joined}" + f":{project.id}" * (not project.is_first),
            "versions": scheme.versions,
            "taxonomy": scheme.taxonomy.model_dump(),
            "guidelines": scheme.guidelines,
            "answered": db.scalar(_DONE, {"project": project.id, "person": person.id}),
        }


def my_labels(project: Project, person_id: int, search: str = "", page: int = 0) -> dict[str, Any]:
    """The person's own current answers and skips, newest first, but not on a book that they are to label again."""
    query = _ANSWERED_CARDS.order_by(assignment.c.answer_id.desc()).offset(page * PAGE).limit(PAGE + 1)
    with project.store.read() as db:
        rows = db.execute(
            query.where(
                ~book.c.removed, ~assignment.c.superseded, ~ISSUED_AGAIN, *search_conditions(db, project, search)
            ),
            {"project": project.id, "person": person_id},
        ).all()
        cards = [_card(row) | {"answer": _own_answer(row)} for row in rows[:PAGE]]
        return {"cards": cards, "more": len(rows) > PAGE, "versions": current_scheme(db, project).versions}


def _own_answer(row: Row[Any]) -> dict[str, Any]:
    """One whose genres were all retired counts as a referral."""
    fields = {name: getattr(row, name) for name in _OWN} | {"genres": node_keys(row.genres), "round": row.round_id}
    return fields | ({"kind": "refer"} if row.kind == "label" and not row.genres else {})


def _cards(
    db: Connection, project: Project, person_id: int, round_id: int, book_ids: list[int]
) -> list[dict[str, Any]]:
    wanted = {"project": project.id, "person": person_id, "round": round_id, "books": book_ids}
    rows = {row.id: row for row in db.execute(_CARDS_BY_ID, wanted)} if book_ids else {}
    return [_card(rows[book_id]) for book_id in book_ids]


def _card(row: Row[Any]) -> dict[str, Any]:
    """A book as the screen shows it."""
    suggested = (
        {"category": row.suggested_category, "genres": node_keys(row.suggested_genres)}
        if row.suggested_genres
        else None
    )
    return display_fields(row) | {"suggestion": suggested, "round": row.round_id}
