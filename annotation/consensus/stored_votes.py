"""The store's answers as votes."""

from typing import Literal

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from annotation.consensus.votes import Votes
from annotation.store.schema import answer, assignment
from imagine.taxonomies.taxonomy import Taxonomy

_CHUNK = 500  # small enough that the rows are freed before the garbage collector scans them


def read_stored_votes(
    db: Connection, taxonomy: Taxonomy, which: Literal["current", "blind", "suggested"]
) -> tuple[Votes, pd.DataFrame]:
    """Votes whose items are book ids and whose annotators are person ids, and each one's `person`, `created` and
    `seconds`. Gold checks and withdrawn answers are left out."""
    revision = assignment.c.blind_answer_id if which == "blind" else assignment.c.answer_id
    vote = answer.c.category + "|" + answer.c.genres
    query = (
        select(answer.c.book_id, answer.c.person_id, vote, answer.c.created, answer.c.seconds)
        .join(assignment, (assignment.c.book_id == answer.c.book_id) & (assignment.c.person_id == answer.c.person_id))
        .where(revision == answer.c.id, answer.c.kind == "label", ~answer.c.gold_check, assignment.c.state != "skip")
        .where(*([answer.c.suggestion_shown] if which == "suggested" else []))
        .order_by(answer.c.id)
    )
    columns: list[list] = [[] for _ in range(5)]
    with db.execute(query) as result:
        while rows := result.cursor.fetchmany(_CHUNK):  # the driver's plain tuples, which cost less than `Row`s
            for column, values in zip(columns, zip(*rows, strict=True), strict=True):
                column += values
    books, people, labels, created, seconds = columns
    details = {
        "person": np.array(people, int),
        "created": np.array(created, float),
        "seconds": np.array(seconds, float),
    }
    return Votes.of(books, people, labels, taxonomy), pd.DataFrame(details)
