"""The agreement in a store, from every side, and the books behind each figure."""

from dataclasses import asdict
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from annotation.agreement.accuracy import acceptance, gold_accuracy
from annotation.agreement.alpha import SetAgreement
from annotation.agreement.distance import Distance
from annotation.agreement.measure import measure
from annotation.consensus.stored_votes import StoredVotes
from annotation.scheme import current_taxonomy
from annotation.store import Store
from annotation.store.schema import person

_PERIODS = 12
_DAY = 86400


class Study:
    """Everything but the figures on suggestions and gold rests on blind answers: for each person and book,
    the last revision made before they saw a suggestion or anyone else's labels."""

    def __init__(self, store: Store, distance: Distance = "hierarchy") -> None:
        with store.read() as db:
            self.taxonomy = current_taxonomy(db)
            self.blind = StoredVotes.read(db, self.taxonomy, "blind")
            self.shown = StoredVotes.read(db, self.taxonomy, "suggested")
            self.names = {row.id: row.name for row in db.execute(person.select())}
            self.gold, self.acceptance = gold_accuracy(db), acceptance(db)
        self.distance, self.votes = distance, self.blind.votes
        self.sets = SetAgreement(self.votes, distance)
        self.genres = [genre.name for genre in self.taxonomy.genres]
        self.annotators = [self.names[person_id] for person_id in self.votes.annotators]

    @cached_property
    def report(self) -> dict[str, Any]:
        shown = asdict(SetAgreement(self.shown.votes, self.distance).alpha()) | {"answers": len(self.shown.votes)}
        return measure(self.votes, self.distance, self.genres, self.sets) | {
            "over_time": self._over_time(),
            "confused": self._confused(),
            "annotators": self._people(),
            "suggestions": {"shown": shown, "acceptance": self.acceptance},
        }

    @cached_property
    def _pair_people(self) -> tuple[np.ndarray, np.ndarray]:
        first, second = self.sets.votes.pairs
        return self.sets.votes.annotator[first], self.sets.votes.annotator[second]

    @cached_property
    def pairwise(self) -> tuple[np.ndarray, np.ndarray]:
        """For every two annotators: their shared books, and the sum of their answers' closeness on them."""
        shape = (len(self.annotators),) * 2
        books, close = (
            csr_array((values, self._pair_people), shape=shape).toarray()
            for values in (np.ones(len(self.sets.distances)), 1 - self.sets.distances)
        )
        return books + books.T, close + close.T

    def _people(self) -> list[dict[str, Any]]:
        (books, close), people = self.pairwise, []
        places = {person_id: index for index, person_id in enumerate(self.votes.annotators)}
        for person_id in sorted(
            {*places, *self.shown.votes.annotators, *self.gold}, key=lambda key: self.names[key].casefold()
        ):
            seconds = np.concatenate([stored.seconds_of(person_id) for stored in (self.blind, self.shown)])
            shared = int(books[places[person_id]].sum()) if person_id in places else 0
            people.append(
                {
                    "name": self.names[person_id],
                    "answers": len(seconds),
                    "median_seconds": float(np.median(seconds[seconds > 0])) if seconds.any() else None,
                    "comparisons": shared,
                    "agreement": float(close[places[person_id]].sum() / shared) if shared else None,
                    **self.gold.get(person_id, {"gold_books": 0, "gold_f1": None, "gold_category": None}),
                }
            )
        return people

    @cached_property
    def _period(self) -> np.ndarray:
        """For each book, the start of the period of whole days in which its last answer came."""
        last = np.zeros(len(self.votes.items))
        np.maximum.at(last, self.votes.item, self.blind.created)
        days = last // _DAY
        first = days.min(initial=np.inf)
        length = (days.max(initial=0) - first) // _PERIODS + 1 if len(days) else 1
        return (first + (days - first) // length * length) * _DAY

    def _over_time(self) -> list[dict[str, Any]]:
        starts = np.unique(self._period[self.votes.per_item >= 2])
        return [
            {"start": int(start), "from": f"{datetime.fromtimestamp(start, UTC):%Y-%m-%d}"}
            | asdict(self.sets.alpha(self._period == start))
            for start in starts
        ]

    @cached_property
    def _swaps(self) -> tuple[np.ndarray, csr_array, csr_array]:
        """For the pairs of answers that differ: the book, and the genres that only the one, and only the other, has."""
        votes, differ = self.sets.votes, self.sets.distances > 0
        first, second = (rows[differ] for rows in votes.pairs)
        labels = csr_array(votes.choice_labels.astype(np.float32))
        one, other = labels[votes.choice[first]], labels[votes.choice[second]]
        both = one * other
        return votes.item[first], one - both, other - both

    def _confused(self, most: int = 12) -> list[dict[str, Any]]:
        _, one, other = self._swaps
        counts = (one.T @ other).toarray()
        counts = np.triu(counts + counts.T, 1)
        ranked = zip(*np.unravel_index(np.argsort(-counts, None, kind="stable")[:most], counts.shape), strict=True)
        return [
            {"genres": [self.genres[a], self.genres[b]], "places": [int(a), int(b)], "times": int(counts[a, b])}
            for a, b in ranked
            if counts[a, b]
        ]

    def books_behind(self, view: str, first: int, second: int = 0) -> tuple[str, list[int]]:
        """A heading and the books, most disputed first, for a genre, two annotators, a period or two confused genres."""
        votes = self.sets.votes
        if view == "genre":
            yes = self.votes.label_counts[:, first]
            heading, items = (
                f"People differ on {self.genres[first]}",
                np.flatnonzero((yes > 0) & (yes < self.votes.per_item)),
            )
        elif view == "people":
            a, b = self._pair_people
            between = (((a == first) & (b == second)) | ((a == second) & (b == first))) & (self.sets.distances > 0)
            heading, items = (
                f"{self.annotators[first]} and {self.annotators[second]} differ",
                votes.item[votes.pairs[0][between]],
            )
        elif view == "period":
            heading = f"Finished in the period from {datetime.fromtimestamp(first, UTC):%Y-%m-%d}"
            items = np.flatnonzero((self._period == first) & (self.votes.per_item >= 2))
        else:
            item, one, other = self._swaps
            swapped = (one[:, [first]] * other[:, [second]] + one[:, [second]] * other[:, [first]]).toarray()[:, 0] > 0
            heading, items = f"One chose {self.genres[first]}, another {self.genres[second]}", np.unique(item[swapped])
        ranked = items[np.argsort(-self.sets.apart[items] / votes.per_item[items], kind="stable")]
        return heading, [votes.items[item] for item in ranked]
