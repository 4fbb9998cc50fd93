"""The store's answers as votes."""

from collections.abc import Collection
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, select

from annotation.consensus.votes import Votes
from annotation.projects.project import Project
from annotation.store.schema import answer, assignment, book, label_set, round_book
from imagine.taxonomies.taxonomy import Taxonomy

_CHUNK = 500  # small enough that the rows are freed before the garbage collector scans them
_AS_STORED = label_set.c.category + "|" + label_set.c.genres


def read_stored_votes(
    db: Connection,
    project: Project,
    taxonomy: Taxonomy,
    which: Literal["current", "blind", "suggested"],
    book_ids: Collection[int] | None = None,
) -> tuple[Votes, pd.DataFrame]:
    """Votes whose items are book ids and whose annotators are person ids, and each one's `person`, `created` and
    `seconds`. Gold checks, withdrawn answers and removed books are left out, and so are answers whose genres were all retired."""
    revision = assignment.c.blind_answer_id if which == "blind" else assignment.c.answer_id
    books = book.c.project_id == project.id if book_ids is None else book.c.id.in_(book_ids)
    query = (
        select(answer.c.book_id, answer.c.person_id, answer.c.labels_id, answer.c.created, answer.c.seconds)
        .join_from(book, assignment)
        .join(answer, answer.c.id == revision)  # with a second condition, PostgreSQL would expect almost no rows
        .where(books, book.c.removed.is_not(True), ~assignment.c.superseded)
        .where(answer.c.kind == "label", ~answer.c.gold_check, assignment.c.state != "skip")
        .where(*([answer.c.suggestion_shown] if which == "suggested" else []))
        .order_by(answer.c.id)
    )
    columns: list[list] = [[] for _ in range(5)]
    with db.execute(query) as result:
        while rows := result.cursor.fetchmany(_CHUNK):  # the driver's plain tuples, which cost less than `Row`s
            for column, values in zip(columns, zip(*rows, strict=True), strict=True):
                column += values
    sets = select(label_set.c.id, _AS_STORED).where(
        label_set.c.genres != "",
        label_set.c.project_id == project.id if book_ids is None else label_set.c.id.in_(set(columns[2])),
    )
    labels = dict(db.execute(sets).all())
    if not labels.keys() >= set(columns[2]):
        kept = [key in labels for key in columns[2]]
        columns = [list(compress(column, kept)) for column in columns]
    items, people, label_ids, created, seconds = columns
    return Votes.of(items, people, map(labels.__getitem__, label_ids), taxonomy), _details(people, created, seconds)


def first_answers(db: Connection, round_id: int, closed: float | None) -> pd.DataFrame:
    """Each person's first labels on each book of a round, up to its closing, as they were given: no later correction
    or edit of the taxonomy changes them. One is `repeated` if its author had labelled the book before the round."""
    earlier = answer.alias("earlier")
    repeated = select(earlier).filter_by(book_id=answer.c.book_id, person_id=answer.c.person_id, kind="label")
    query = (
        select(answer.c.book_id, answer.c.person_id, func.coalesce(label_set.c.original, _AS_STORED).label("labels"))
        .add_columns(answer.c.created, answer.c.seconds, answer.c.blind, answer.c.taxonomy_id)
        .add_columns(repeated.where(earlier.c.id < answer.c.id).exists().label("repeated"))
        .join_from(round_book, answer, answer.c.book_id == round_book.c.book_id)
        .join(label_set, label_set.c.id == answer.c.labels_id)
        .where(round_book.c.round_id == round_id, answer.c.round_id == round_id, answer.c.kind == "label")
        .where(*([answer.c.created <= closed] if closed else []))
    )
    found = pd.read_sql(query.add_columns(answer.c.id), db, dtype={"blind": bool, "repeated": bool})
    # Sorted here: for ORDER BY, SQLite would read all answers of the store.
    return found.sort_values("id").drop_duplicates(["book_id", "person_id"])


def blind_votes(answers: pd.DataFrame, taxonomy: Taxonomy) -> tuple[Votes, pd.DataFrame]:
    """From `first_answers`, what `read_stored_votes` gives."""
    blind = answers[answers.blind]
    votes = Votes.of(blind.book_id.tolist(), blind.person_id.tolist(), blind.labels, taxonomy)
    return votes, _details(blind.person_id, blind.created, blind.seconds)


def _details(people: Any, created: Any, seconds: Any) -> pd.DataFrame:
    return pd.DataFrame(
        {"person": np.array(people, int), "created": np.array(created, float), "seconds": np.array(seconds, float)}
    )
