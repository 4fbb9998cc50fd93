"""A model's results on labelled books, as the tables behind the inspector's charts and as lists of books."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from imagine.books.book import Book
from imagine.evaluation import metrics
from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import BRANCHES

Views = dict[str, list[dict[str, Any]]]

_INPUTS = np.array(["names only", "cover only", "text only", "cover and text"])
_LENGTHS, _LENGTH_EDGES = np.array(["none", "1-25", "26-75", "76-150", "151-250", "over 250"]), (1, 26, 76, 151, 251)
_MOST_POINTS = 2000


class Inspection:
    def __init__(self, books: Sequence[Book], outputs: BatchOutput) -> None:
        self.books, self.outputs, self.taxonomy = books, outputs, outputs.taxonomy
        self.truth = metrics.Truth.of(books, self.taxonomy)
        self.genres = [genre.name for genre in self.taxonomy.genres]
        self.said = outputs.routed(outputs.chosen)
        self.branch_f1 = metrics.book_f1(outputs, self.truth)
        self.f1 = outputs.routed(self.branch_f1)
        reachable = np.where(outputs.allowed, self.branch_f1, -1)
        self.regret = reachable.max(1) - self.f1
        self.facets = {
            "inputs": _INPUTS[outputs.has_cover + 2 * outputs.has_text],
            "branch": np.array(BRANCHES)[outputs.route],
            "category": np.array([name or "all" for name in self.taxonomy.category_ids])[outputs.category],
            "blurb words": _LENGTHS[np.digitize([len(book.blurb.split()) for book in books], _LENGTH_EDGES)],
            "better branch": np.where(self.regret > 0, np.array(BRANCHES)[reachable.argmax(1)], "none"),
        }

    def select(self, wanted: Mapping[str, str]) -> np.ndarray:
        """The rows that match, the gate's worst choices first, then the worst answers."""
        keep = np.ones(len(self.books), bool)
        marks = {
            "genre": self.truth.genres,
            "also": self.truth.genres,
            "missed": self.truth.genres & ~self.said,
            "wrongly named": self.said & ~self.truth.genres,
        }
        for facet, value in wanted.items():
            if facet in self.facets:
                keep &= self.facets[facet] == value if value != "any" else self.facets[facet] != "none"
            elif facet in marks:
                keep &= marks[facet][:, self.genres.index(value)]
            elif facet == "score from":
                scores = self.outputs.routed(self.outputs.scores)
                keep &= (np.minimum((scores * 10).astype(int), 9) == round(float(value) * 10)).any(1)
        rows = np.flatnonzero(keep)
        return rows[np.lexsort((self.f1[rows], -self.regret[rows]))]

    def similar(self, row: int, most: int = 5) -> list[int]:
        """The books that all three branches score most alike."""
        scores = self.outputs.scores.reshape(len(self.books), -1)
        apart = np.square(scores - scores[row]).sum(1) + 2 * (self.outputs.category != self.outputs.category[row])
        return [other for other in np.argsort(apart)[: most + 1].tolist() if other != row][:most]

    def complete_books(self, most: int) -> list[Book]:
        """An even sample of the books that have a cover and a blurb."""
        complete = [
            book for book, has_cover in zip(self.books, self.outputs.has_cover, strict=True) if has_cover and book.blurb
        ]
        return complete[:: max(len(complete) // max(most, 1), 1)][:most]

    def points(self) -> list[dict[str, Any]]:
        """Books where the gate had a choice, with its three probabilities."""
        rows = np.flatnonzero(self.outputs.allowed.all(1))
        return [
            {
                "book": row,
                "title": self.books[row].title or self.books[row].id,
                "branch": BRANCHES[self.outputs.route[row]],
            }
            | dict(zip(BRANCHES, self.outputs.gate[row].astype(float).round(3).tolist(), strict=True))
            for row in rows[:: len(rows) // _MOST_POINTS + 1].tolist()
        ]

    @cached_property
    def summary(self) -> dict[str, Any]:
        return metrics.summary(self.outputs, self.truth)

    @cached_property
    def views(self) -> Views:
        """Aggregates only: nothing here names a book."""
        truth, facets, routes = self.truth.genres, self.facets, np.eye(3, dtype=int)[self.outputs.route]
        true_labels, said_labels = metrics.label_matrices(self.outputs, self.truth)
        owners = np.eye(len(self.genres), dtype=int)[
            [self.genres.index(name) for _, name in metrics.label_names(self.taxonomy)]
        ]
        hits, support, named = (
            counts.sum(0) @ owners for counts in (true_labels & said_labels, true_labels, said_labels)
        )
        flows = Counter(zip(*(facets[name].tolist() for name in ("inputs", "branch", "category")), strict=True))

        def shares(facet: str, names: Sequence[str], members: np.ndarray) -> list[dict[str, Any]]:
            counts = members.T.astype(int) @ routes
            return [
                {facet: name, **dict(zip(BRANCHES, row.tolist(), strict=True))}
                for name, row in zip(names, counts, strict=True)
                if row.any()
            ]

        def crossed(first: str, second: str, down: np.ndarray, across: np.ndarray) -> list[dict[str, Any]]:
            counts = (down.T.astype(np.float32) @ across.astype(np.float32)).astype(int)
            return [
                {first: self.genres[a], second: self.genres[b], "books": int(counts[a, b])}
                for a, b in np.argwhere(counts)
                if a != b
            ]

        return {
            "flow": [
                {"inputs": inputs, "branch": branch, "category": category, "books": books}
                for (inputs, branch, category), books in sorted(flows.items())
            ],
            "routes_by_genre": shares("genre", self.genres, truth),
            "routes_by_length": shares("blurb words", _LENGTHS.tolist(), facets["blurb words"][:, None] == _LENGTHS),
            "worth": [{"routing": name, "micro_f1": score} for name, score in self.summary["gate"].items()],
            "genre_f1": [
                {"genre": name, "books": int(books), "f1": metrics.percent(2 * hit / (books + said))}
                for name, hit, books, said in zip(self.genres, hits, support, named, strict=True)
                if books
            ],
            "co_occurrence": crossed("genre", "also", truth, truth),
            "misprediction": crossed("missed", "wrongly named", truth & ~self.said, self.said & ~truth),
            "reliability": metrics.reliability(self.outputs, self.truth),
        }
