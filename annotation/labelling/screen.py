"""The data of the labelling screen: saving answers, the next books, and My labels. Nothing here shows anyone else's labels."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection, Row, bindparam, func, select

from annotation.accounts.permissions import Person
from annotation.books.catalogue import PAGE, display_fields, search_conditions
from annotation.errors import ConflictError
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
_OWN = ("key", "kind", "category", "genres", "note", "bad_cover", "bad_text")
_ANSWERED_CARDS = _CARDS.add_columns(*(answer.c[name] for name in _OWN)).join(
    answer, answer.c.id == assignment.c.answer_id
)


def sync(
    store: Store,
    person_id: int,
    answers: Sequence[dict[str, Any]],
    have: Sequence[int] = (),
    ahead: int = LEASES_PER_PERSON,
) -> dict[str, Any]:
    """Save or refuse each answer in order, then lease books. `cards` holds the leased books that are not in `have`.

    For an answer that was refused as a conflict, `newer` holds the stored answer.
    """
    saved, refused, newer = [], {}, {}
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
                if isinstance(error, ConflictError):
                    stored = _ANSWERED_CARDS.where(book.c.id == int(fields["book"]))
                    newer[key] = _own_answer(db.execute(stored, {"person": person_id}).one())
        held = lease(db, person_id, settings, ahead)
        return {
            "saved": saved,
            "refused": refused,
            "newer": newer,
            "held": held,
            "cards": _cards(db, person_id, [book_id for book_id in held if book_id not in have]),
            "status": "working" if held else status_of_empty_queue(db, person_id, settings),
            "versions": scheme.versions,
        }


def setup(store: Store, person: Person) -> dict[str, Any]:
    """What a screen needs before its first book. `namespace` keeps apart what browsers store for different people and stores."""
    with store.read() as db:
        scheme = current_scheme(db)
        joined = db.scalar(select(schema.person.c.created).where(schema.person.c.id == person.id))
        return {
            "person": person.id,
            "namespace": f"imagine:{person.id}:{joined}",
            "versions": scheme.versions,
            "taxonomy": scheme.taxonomy.model_dump(),
            "guidelines": scheme.guidelines,
            "answered": db.scalar(_DONE, {"person": person.id}),
        }


def my_labels(store: Store, person_id: int, search: str = "", page: int = 0) -> dict[str, Any]:
    """The person's own current answers and skips, newest first."""
    query = _ANSWERED_CARDS.order_by(assignment.c.answer_id.desc()).offset(page * PAGE).limit(PAGE + 1)
    with store.read() as db:
        rows = db.execute(query.where(*search_conditions(db, search)), {"person": person_id}).all()
        cards = [_card(row) | {"answer": _own_answer(row)} for row in rows[:PAGE]]
        return {"cards": cards, "more": len(rows) > PAGE, "versions": current_scheme(db).versions}


def _own_answer(row: Row[Any]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in _OWN} | {"genres": genre_ids(row.genres)}


def _cards(db: Connection, person_id: int, book_ids: list[int]) -> list[dict[str, Any]]:
    rows = (
        {row.id: row for row in db.execute(_CARDS_BY_ID, {"person": person_id, "books": book_ids})} if book_ids else {}
    )
    return [_card(rows[book_id]) for book_id in book_ids]


def _card(row: Row[Any]) -> dict[str, Any]:
    """A book as the screen shows it."""
    suggested = (
        {"category": row.suggested_category, "genres": genre_ids(row.suggested_genres)}
        if row.suggested_genres
        else None
    )
    return display_fields(row) | {"suggestion": suggested}
