"""The store's answers as votes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from sqlalchemy import Connection, select

from annotation.consensus.votes import Votes
from annotation.store.schema import answer, assignment
from imagine.taxonomies.taxonomy import Taxonomy

_CHUNK = 500  # small enough that the rows are freed before the garbage collector scans them


@dataclass(frozen=True)
class StoredVotes:
    votes: Votes  # items are book ids, annotators are person ids
    created: np.ndarray
    seconds: np.ndarray

    @classmethod
    def read(cls, db: Connection, taxonomy: Taxonomy, which: Literal["current", "blind", "suggested"]) -> "StoredVotes":
        """Gold checks and withdrawn answers are never among them."""
        pointer = assignment.c.blind_answer_id if which == "blind" else assignment.c.answer_id
        query = (
            select(
                answer.c.book_id,
                answer.c.person_id,
                answer.c.category + "|" + answer.c.genres,
                answer.c.created,
                answer.c.seconds,
            )
            .join(
                assignment, (assignment.c.book_id == answer.c.book_id) & (assignment.c.person_id == answer.c.person_id)
            )
            .where(pointer == answer.c.id, answer.c.kind == "label", ~answer.c.gold_check, assignment.c.state != "skip")
            .where(*([answer.c.suggestion_shown] if which == "suggested" else []))
            .order_by(answer.c.id)
        )
        columns: list[list] = [[] for _ in range(5)]
        with db.execute(query) as result:
            while rows := result.cursor.fetchmany(_CHUNK):  # the driver's plain tuples, which cost less than `Row`s
                for column, values in zip(columns, zip(*rows, strict=True), strict=True):
                    column += values
        books, people, labels, created, seconds = columns
        return cls(Votes.of(books, people, labels, taxonomy), np.array(created, float), np.array(seconds, float))

    def seconds_of(self, person_id: int) -> np.ndarray:
        people = list(self.votes.annotators)
        return self.seconds[self.votes.annotator == (people.index(person_id) if person_id in people else -1)]
