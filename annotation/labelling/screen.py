"""An annotator's desk: hand in answers and get the next books, in one step. Nothing here shows anyone else's labels."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection, Row, bindparam, func, select

from annotation.accounts.permissions import Person
from annotation.books.catalogue import PAGE, display_fields, search_conditions
from annotation.labelling.answers import ANSWERED, Submission, save
from annotation.labelling.queue import LEASES_PER_PERSON, lease, status_of_empty_queue
from annotation.projects.labels import genre_ids
from annotation.projects.settings import read_settings
from annotation.scheme import current_scheme
from annotation.store import Store, schema
from annotation.store.schema import answer, assignment, book, suggestion
from imagine.errors import InputError, first_problem

_CARDS = (
    select(book, suggestion.c.category.label("suggested_category"), suggestion.c.genres.label("suggested_genres"))
    .select_from(assignment.join(book).outerjoin(suggestion, suggestion.c.id == assignment.c.suggestion_id))
    .where(assignment.c.person_id == bindparam("person"))
)
_CARDS_BY_ID = _CARDS.where(assignment.c.book_id.in_(bindparam("books", expanding=True)))
_DONE = select(func.count()).where(assignment.c.person_id == bindparam("person"), assignment.c.state.in_(ANSWERED))
_OWN = ("kind", "category", "genres", "note", "bad_cover", "bad_text")


def sync(
    store: Store,
    person_id: int,
    answers: Sequence[dict[str, Any]],
    have: Sequence[int] = (),
    ahead: int = LEASES_PER_PERSON,
) -> dict[str, Any]:
    """Save the answers in order, each on its own merits, then lease. Cards are sent only for books not in `have`."""
    saved, refused = [], {}
    with store.write() as db:
        scheme, settings = current_scheme(db), read_settings(db)
        for fields in answers:
            key = str(fields.get("key"))
            try:
                save(db, person_id, Submission.model_validate(fields), scheme)
                saved.append(key)
            except ValidationError as error:
                refused[key] = first_problem(error.errors())
            except InputError as error:
                refused[key] = str(error)
        held = lease(db, person_id, settings, ahead)
        return {
            "saved": saved,
            "refused": refused,
            "held": held,
            "cards": _cards(db, person_id, [book_id for book_id in held if book_id not in have]),
            "status": "working" if held else status_of_empty_queue(db, person_id, settings),
            "versions": [scheme.taxonomy_id, scheme.guideline_id],
        }


def setup(store: Store, person: Person) -> dict[str, Any]:
    """What a screen needs before its first book. `namespace` keeps apart what browsers store for different people and stores."""
    with store.read() as db:
        scheme, joined = (
            current_scheme(db),
            db.scalar(select(schema.person.c.created).where(schema.person.c.id == person.id)),
        )
        return {
            "person": person.id,
            "namespace": f"imagine:{person.id}:{joined}",
            "versions": [scheme.taxonomy_id, scheme.guideline_id],
            "taxonomy": scheme.taxonomy.model_dump(),
            "guidelines": scheme.guidelines,
            "answered": db.scalar(_DONE, {"person": person.id}),
        }


def my_labels(store: Store, person_id: int, search: str = "", page: int = 0) -> dict[str, Any]:
    """The person's own current answers and skips, newest first."""
    query = (
        _CARDS.add_columns(*(answer.c[name] for name in _OWN))
        .join(answer, answer.c.id == assignment.c.answer_id)
        .order_by(assignment.c.answer_id.desc())
    )
    with store.read() as db:
        rows = db.execute(
            query.where(*search_conditions(db, search)).offset(page * PAGE).limit(PAGE + 1), {"person": person_id}
        ).all()
    cards = [
        _card(row) | {"answer": {name: getattr(row, name) for name in _OWN} | {"genres": genre_ids(row.genres)}}
        for row in rows[:PAGE]
    ]
    return {"cards": cards, "more": len(rows) > PAGE}


def _cards(db: Connection, person_id: int, book_ids: list[int]) -> list[dict[str, Any]]:
    rows = (
        {row.id: row for row in db.execute(_CARDS_BY_ID, {"person": person_id, "books": book_ids})} if book_ids else {}
    )
    return [_card(rows[book_id]) for book_id in book_ids]


def _card(row: Row[Any]) -> dict[str, Any]:
    suggested = (
        {"category": row.suggested_category, "genres": genre_ids(row.suggested_genres)}
        if row.suggested_genres
        else None
    )
    return display_fields(row) | {"suggestion": suggested}
