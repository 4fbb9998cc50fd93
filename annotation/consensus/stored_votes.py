"""The store's answers as votes."""

from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from annotation.consensus.votes import Votes
from annotation.projects.labels import genre_ids
from annotation.projects.project import Project
from annotation.store.schema import answer, assignment, book, label_set
from imagine.taxonomies.taxonomy import Taxonomy

_CHUNK = 500  # small enough that the rows are freed before the garbage collector scans them


def read_stored_votes(
    db: Connection,
    project: Project,
    taxonomy: Taxonomy,
    which: Literal["current", "blind", "suggested"],
    book_ids: Collection[int] | None = None,
) -> tuple[Votes, pd.DataFrame]:
    """Votes whose items are book ids and whose annotators are person ids, and each one's `person`, `created` and
    `seconds`. Gold checks, withdrawn answers and removed books are left out, and so are nodes below the genres."""
    revision = assignment.c.blind_answer_id if which == "blind" else assignment.c.answer_id
    books = book.c.project_id == project.id if book_ids is None else book.c.id.in_(book_ids)
    query = (
        select(answer.c.book_id, answer.c.person_id, answer.c.labels_id, answer.c.created, answer.c.seconds)
        .join(assignment, (assignment.c.book_id == answer.c.book_id) & (assignment.c.person_id == answer.c.person_id))
        .join(book, book.c.id == answer.c.book_id)
        .where(books, book.c.removed.is_not(True), ~assignment.c.superseded)
        .where(revision == answer.c.id, answer.c.kind == "label", ~answer.c.gold_check, assignment.c.state != "skip")
        .where(*([answer.c.suggestion_shown] if which == "suggested" else []))
        .order_by(answer.c.id)
    )
    columns: list[list] = [[] for _ in range(5)]
    with db.execute(query) as result:
        while rows := result.cursor.fetchmany(_CHUNK):  # the driver's plain tuples, which cost less than `Row`s
            for column, values in zip(columns, zip(*rows, strict=True), strict=True):
                column += values
    items, people, label_ids, created, seconds = columns
    sets = select(label_set).where(
        label_set.c.project_id == project.id if book_ids is None else label_set.c.id.in_(set(label_ids))
    )
    votes = {row.id: "|".join([row.category, *genre_ids(row.genres)]) for row in db.execute(sets)}
    details = {
        "person": np.array(people, int),
        "created": np.array(created, float),
        "seconds": np.array(seconds, float),
    }
    return Votes.of(items, people, map(votes.__getitem__, label_ids), taxonomy), pd.DataFrame(details)
