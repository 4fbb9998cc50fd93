"""Answers compared with a reference: gold rulings, and the model's suggestions."""

from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, Table, func, select

from annotation.projects.labels import node_keys
from annotation.projects.project import Project
from annotation.store.schema import answer, assignment, book, label_set, ruling, suggestion

NO_GOLD = pd.DataFrame(index=pd.Index([], int), columns=["gold_books", "gold_f1", "gold_category"], dtype=float)
_given, _expected = label_set.alias("given"), label_set.alias("expected")


def _answers(project: Project) -> Select[Any]:
    joined = select().select_from(assignment).join(answer, answer.c.id == assignment.c.answer_id)
    return joined.join(book, book.c.id == assignment.c.book_id).where(
        assignment.c.project_id == project.id, ~assignment.c.superseded, ~book.c.removed
    )


def _compare(db: Connection, joined: Select[Any], reference: Table, by: ColumnElement[Any]) -> pd.DataFrame:
    """For each value of `by`: its answers, the shares with the reference's category and whole labels, and micro-F1."""
    same_category = _given.c.category == _expected.c.category
    keys = (by.label("by"), same_category.label("category"), _given.c.genres, _expected.c.genres.label("reference"))
    joined = joined.join(_given, _given.c.id == answer.c.labels_id).join(
        _expected, _expected.c.id == reference.c.labels_id
    )
    query = joined.add_columns(*keys, func.count().label("answers")).where(answer.c.kind == "label")
    rows = pd.read_sql(query.group_by(by, same_category, _given.c.genres, _expected.c.genres), db)
    pairs = [(set(node_keys(a)), set(node_keys(b))) for a, b in zip(rows.genres, rows.reference, strict=True)]
    counts = pd.DataFrame([(a == b, len(a & b), len(a) + len(b)) for a, b in pairs], columns=["same", "hits", "sizes"])
    counts[["same", "hits"]] = counts[["same", "hits"]].mul(rows.category, axis=0)
    sums = counts.assign(category=rows.category, answers=1).mul(rows.answers, axis=0).groupby(rows.by).sum()
    return sums[["answers"]].assign(
        category=sums.category / sums.answers, identical=sums.same / sums.answers, f1=2 * sums.hits / sums.sizes
    )


def gold_accuracy(db: Connection, project: Project) -> pd.DataFrame:
    """By person id: their gold checks against each book's latest ruling."""
    latest = select(func.max(ruling.c.id)).group_by(ruling.c.book_id)
    checks = _answers(project).join(ruling, ruling.c.book_id == assignment.c.book_id)
    found = _compare(db, checks.where(ruling.c.id.in_(latest), assignment.c.gold_check), ruling, answer.c.person_id)
    return found.rename(columns={"answers": "books"})[["books", "f1", "category"]].add_prefix("gold_")


def suggestion_acceptance(db: Connection, project: Project) -> pd.DataFrame:
    """How close answers are to the model's suggestion, where it was "shown" and where it was "hidden"."""
    newest = select(suggestion.c.book_id, func.max(suggestion.c.id).label("id")).group_by("book_id").subquery()
    joined = (
        _answers(project)
        .join(newest, assignment.c.book_id == newest.c.book_id)
        .join(suggestion, suggestion.c.id == func.coalesce(assignment.c.suggestion_id, newest.c.id))
    )
    found = _compare(db, joined, suggestion, answer.c.suggestion_shown).rename({True: "shown", False: "hidden"})
    found = found.reindex(["shown", "hidden"])[["answers", "identical", "f1"]]
    return found.assign(answers=found.answers.astype(float).fillna(0).astype(int))
