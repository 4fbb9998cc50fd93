"""Answers against a reference: gold rulings, and the model's suggestions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from annotation.projects.labels import genre_ids
from annotation.store.schema import answer, assignment, ruling, suggestion

_ANSWERS = assignment.join(answer, answer.c.id == assignment.c.answer_id)


def _f1(rows: Sequence[Sequence[Any]]) -> float | None:
    """Of rows that start with two (category, genres) and how often they occur."""
    hits = sizes = 0
    for category, genres, other_category, other_genres, times, *_ in rows:
        own, other = set(genre_ids(genres)), set(genre_ids(other_genres))
        hits += times * len(own & other) * (category == other_category)
        sizes += times * (len(own) + len(other))
    return 2 * hits / sizes if sizes else None


def gold_accuracy(db: Connection) -> dict[int, dict[str, Any]]:
    """By person: their gold checks against each book's latest ruling."""
    latest = select(func.max(ruling.c.id)).group_by(ruling.c.book_id)
    columns = (answer.c.category, answer.c.genres, ruling.c.category, ruling.c.genres)
    query = (
        select(*columns, func.count(), answer.c.person_id)
        .select_from(_ANSWERS.join(ruling, ruling.c.book_id == assignment.c.book_id))
        .where(ruling.c.id.in_(latest), assignment.c.gold_check, answer.c.kind == "label")
        .group_by(*columns, answer.c.person_id)
    )
    by_person = defaultdict(list)
    for row in db.execute(query):
        by_person[row.person_id].append(row)
    return {
        person_id: {
            "gold_books": (books := sum(row[4] for row in rows)),
            "gold_f1": _f1(rows),
            "gold_category": sum(row[4] for row in rows if row[0] == row[2]) / books,
        }
        for person_id, rows in by_person.items()
    }


def acceptance(db: Connection) -> dict[str, dict[str, Any]]:
    """How near answers come to the model's, when its suggestion was shown and when it was hidden."""
    newest = (
        select(suggestion.c.book_id, func.max(suggestion.c.id).label("id")).group_by(suggestion.c.book_id).subquery()
    )
    columns = (answer.c.category, answer.c.genres, suggestion.c.category, suggestion.c.genres)
    joined = newest.join(_ANSWERS, assignment.c.book_id == newest.c.book_id).join(
        suggestion, suggestion.c.id == func.coalesce(assignment.c.suggestion_id, newest.c.id)
    )
    query = (
        select(*columns, func.count(), answer.c.suggestion_shown)
        .select_from(joined)
        .where(answer.c.kind == "label")
        .group_by(*columns, answer.c.suggestion_shown)
    )
    found, figures = db.execute(query).all(), {}
    for name, shown in (("shown", True), ("hidden", False)):
        rows = [row for row in found if row.suggestion_shown == shown]
        count = sum(row[4] for row in rows)
        figures[name] = {
            "answers": count,
            "identical": sum(row[4] for row in rows if row[:2] == row[2:4]) / count if count else None,
            "f1": _f1(rows),
        }
    return figures
