"""A project's answers in the order that they were saved, a page at a time."""

from typing import Any

from sqlalchemy import Connection, exists

from annotation.accounts.people import name_key
from annotation.projects.labels import with_labels
from annotation.projects.project import Project
from annotation.store.schema import answer, assignment, book, label_set, person
from imagine.books.book import storable

_CURRENT = exists().where(
    assignment.c.book_id == answer.c.book_id, assignment.c.answer_id == answer.c.id, ~assignment.c.superseded
)
_ANSWERS = (
    with_labels(answer)
    .add_columns(book.c.record_id, person.c.name.label("annotator"), _CURRENT.label("current"))
    .join(book, book.c.id == answer.c.book_id)
    .join(person, person.c.id == answer.c.person_id)
    .order_by(answer.c.id)
)


def answers_after(
    db: Connection, project: Project, after: int, most: int, book_id: int | None = None, annotator: str | None = None
) -> list[dict[str, Any]]:
    """Every revision with an id above `after`, except on removed books."""
    # "+ 0" keeps the databases off the projects' indexes, so that they walk the answers in order and stop early.
    conditions = [answer.c.id > after, label_set.c.project_id + 0 == project.id, book.c.removed.is_not(True)]
    conditions += [answer.c.book_id == book_id] if book_id else []
    conditions += [person.c.name_key == name_key(storable(annotator))] if annotator else []
    return [row._asdict() for row in db.execute(_ANSWERS.where(*conditions).limit(most))]
