"""Answers compared with a reference: gold rulings, and the model's suggestions."""

from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, Table, func, select

from annotation.projects.labels import genre_ids
from annotation.store.schema import answer, assignment, ruling, suggestion

_ANSWERS = select().select_from(assignment).join(answer, answer.c.id == assignment.c.answer_id)


def _compare(db: Connection, joined: Select[Any], reference: Table, by: ColumnElement[Any]) -> pd.DataFrame:
    """For each value of `by`: its answers, the shares with the reference's category and whole labels, and micro-F1."""
    same_category = answer.c.category == reference.c.category
    keys = (by.label("by"), same_category.label("category"), answer.c.genres, reference.c.genres.label("reference"))
    query = joined.add_columns(*keys, func.count().label("answers")).where(answer.c.kind == "label")
    rows = pd.read_sql(query.group_by(by, same_category, answer.c.genres, reference.c.genres), db)
    pairs = [(set(genre_ids(a)), set(genre_ids(b))) for a, b in zip(rows.genres, rows.reference, strict=True)]
    counts = pd.DataFrame([(a == b, len(a & b), len(a) + len(b)) for a, b in pairs], columns=["same", "hits", "sizes"])
    counts[["same", "hits"]] = counts[["same", "hits"]].mul(rows.category, axis=0)
    sums = counts.assign(category=rows.category, answers=1).mul(rows.answers, axis=0).groupby(rows.by).sum()
    return sums[["answers"]].assign(
        category=sums.category / sums.answers, identical=sums.same / sums.answers, f1=2 * sums.hits / sums.sizes
    )


def gold_accuracy(db: Connection) -> pd.DataFrame:
    """By person id: their gold checks against each book's latest ruling."""
    latest = select(func.max(ruling.c.id)).group_by(ruling.c.book_id)
    checks = _ANSWERS.join(ruling, ruling.c.book_id == assignment.c.book_id)
    found = _compare(db, checks.where(ruling.c.id.in_(latest), assignment.c.gold_check), ruling, answer.c.person_id)
    return found.rename(columns={"answers": "books"})[["books", "f1", "category"]].add_prefix("gold_")


def suggestion_acceptance(db: Connection) -> pd.DataFrame:
    """How close answers are to the model's suggestion, where it was "shown" and where it was "hidden"."""
    newest = select(suggestion.c.book_id, func.max(suggestion.c.id).label("id")).group_by("book_id").subquery()
    joined = _ANSWERS.join(newest, assignment.c.book_id == newest.c.book_id).join(
        suggestion, suggestion.c.id == func.coalesce(assignment.c.suggestion_id, newest.c.id)
    )
    found = _compare(db, joined, suggestion, answer.c.suggestion_shown).rename({True: "shown", False: "hidden"})
    found = found.reindex(["shown", "hidden"])[["answers", "identical", "f1"]]
    return found.assign(answers=found.answers.astype(float).fillna(0).astype(int))
