"""A model's results on labelled books, as the tables behind the inspector's charts and as lists of books."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from imagine.books.book import Book
from imagine.evaluation import metrics
from imagine.inference.batch_output import BatchOutput
from imagine.inference.prediction import without_parents
from imagine.model.branches import BRANCHES
from imagine.taxonomies.taxonomy import Labels
from imagine.taxonomies.tree import PATH_SEPARATOR

Views = dict[str, list[dict[str, Any]]]

PER_BOOK_COLUMNS: dict[str, type] = {"id": str, "title": str, "truth": list, "branch": str, "f1": float}
PER_BOOK_COLUMNS |= {f"{name}{end}": kind for name in BRANCHES for end, kind in (("", list), ("_f1", float))}
_INPUTS = np.array(["names only", "cover only", "text only", "cover and text"])
_LENGTHS, _LENGTH_EDGES = np.array(["none", "1-25", "26-75", "76-150", "151-250", "over 250"]), (1, 26, 76, 151, 251)
_MOST_POINTS = 2000


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.reset_index().to_dict("records")


class Inspection:
    """`facets` has a row for each book. `true` and `predicted` have, by name, a column for each genre and sub-genre."""

    def __init__(self, books: Sequence[Book], output: BatchOutput) -> None:
        self.books, self.output, self.taxonomy = books, output, output.taxonomy
        self.labels, tree = Labels.of(books, self.taxonomy), output.tree
        self.branch_f1 = metrics.book_f1(output, self.labels)
        self.f1 = output.routed(self.branch_f1)
        self.gain = np.where(
            output.allowed, self.branch_f1 - self.f1[:, None], 0
        )  # of each branch over the gate's choice
        self.regret = self.gain.max(1)
        categories = np.array([name or "all" for name in self.taxonomy.category_ids])
        self.facets = pd.DataFrame(
            {
                "inputs": _INPUTS[output.inputs.has_cover + 2 * output.inputs.has_text],
                "branch": np.array(BRANCHES)[output.route],
                "category": categories[output.category],
                "true category": categories[self.labels.category],
                "blurb words": _LENGTHS[np.digitize([len(book.blurb.split()) for book in books], _LENGTH_EDGES)],
            }
        )
        predicted = output.predicted & self.labels.known
        self.true, self.predicted, self._right = (
            pd.DataFrame(tree.by_column(nodes), columns=tree.column_names).iloc[:, tree.category_count :]
            for nodes in (self.labels.true, predicted, self.labels.true & predicted)
        )
        self.genres = [tree.column_names[column] for column in np.flatnonzero(tree.column_level == 1)]

    def select(self, wanted: Mapping[str, Any]) -> np.ndarray:
        """The rows that match every facet: the gate's worst choices first, then the worst answers."""
        keep = np.ones(len(self.books), bool)
        for facet, value in wanted.items():
            keep &= np.asarray(self._matches(facet, value))
        rows = np.flatnonzero(keep)
        return rows[np.lexsort((self.f1[rows], -self.regret[rows]))]

    def _matches(self, facet: str, value: Any) -> Any:
        if facet in self.facets:
            return self.facets[facet] == value
        if facet == "better branch":
            return (self.gain[:, BRANCHES.index(value)] if value in BRANCHES else self.regret) > 0
        if facet == "score from":
            return (metrics.score_tenths(self.output, self.labels) == round(float(value) * 10)).any(1)
        if value not in self.true:
            return False
        true, predicted = self.true[value], self.predicted[value]
        return {"missed": true & ~predicted, "wrongly named": predicted & ~true}.get(facet, true)

    def similar(self, row: int, most: int = 5) -> list[int]:
        """The books that all three branches score most alike."""
        output = self.output
        scores = (output.scores * output.category_scores[:, None, output.tree.category]).reshape(len(output), -1)
        return [
            other for other in np.argsort(np.square(scores - scores[row]).sum(1))[: most + 1].tolist() if other != row
        ][:most]

    def complete_books(self, most: int) -> list[Book]:
        """An even sample of the books that have a cover and a blurb."""
        complete = [
            book for book, has in zip(self.books, self.output.inputs.has_cover, strict=True) if has and book.blurb
        ]
        return complete[:: max(len(complete) // max(most, 1), 1)][:most]

    def points(self) -> list[dict[str, Any]]:
        """Books where the gate had a choice, with its three probabilities."""
        titles = pd.DataFrame(
            {"title": [book.title or book.id for book in self.books], "branch": self.facets["branch"]}
        )
        table = titles.join(pd.DataFrame(self.output.gate.astype(float).round(3), columns=BRANCHES))
        table = table[self.output.allowed.all(1)].rename_axis("book")
        return _records(table[:: len(table) // _MOST_POINTS + 1])

    def per_book(self) -> Iterator[dict[str, Any]]:
        """Each book's true subjects, beside those of every branch that has its inputs. See `PER_BOOK_COLUMNS`."""
        output, tree = self.output, self.output.tree

        def paths(nodes: np.ndarray) -> list[str]:
            return [
                PATH_SEPARATOR.join(tree.nodes[k].path)
                for k in np.flatnonzero(without_parents(nodes[None], tree)).tolist()
            ]

        for row, book in enumerate(self.books):
            record: dict[str, Any] = {"id": book.id, "title": book.title, "truth": paths(self.labels.true[row])}
            record |= {"branch": BRANCHES[output.route[row]], "f1": metrics.percent(self.f1[row])}
            for branch in np.flatnonzero(output.allowed[row]):
                record[BRANCHES[branch]] = paths(output.chosen[row, branch])
                record[f"{BRANCHES[branch]}_f1"] = metrics.percent(self.branch_f1[row, branch])
            yield record

    @cached_property
    def summary(self) -> dict[str, Any]:
        return metrics.summary(self.output, self.labels)

    @cached_property
    def views(self) -> Views:
        """Aggregates only: nothing here names a book."""
        true, predicted = self.true[self.genres], self.predicted[self.genres]
        routes = pd.DataFrame(np.eye(3, dtype=int)[self.output.route], columns=BRANCHES)
        by_genre, by_length = true.T @ routes, routes.groupby(self.facets["blurb words"]).sum()
        f1 = (200 * self._right.sum() / (self.true.sum() + self.predicted.sum())).round(2)
        each = pd.DataFrame({"books": self.true.sum(), "f1": f1}).rename_axis("genre").query("books > 0")

        def crossed(first: str, second: str, down: pd.DataFrame, across: pd.DataFrame) -> list[dict[str, Any]]:
            counts = (csr_array(down.T, dtype=int) @ csr_array(across, dtype=int)).sorted_indices().tocoo()
            pairs = {first: down.columns[counts.row], second: across.columns[counts.col], "books": counts.data}
            return pd.DataFrame(pairs)[counts.row != counts.col].to_dict("records")

        return {
            "flow": _records(self.facets.groupby(["inputs", "branch", "category"]).size().to_frame("books")),
            "routes_by_genre": _records(by_genre[by_genre.any(axis=1)].rename_axis("genre")),
            "routes_by_length": _records(by_length.loc[[name for name in _LENGTHS if name in by_length.index]]),
            "worth": [{"routing": name, "micro_f1": score} for name, score in self.summary["gate"].items()],
            "genre_f1": _records(each[each.index.isin(self.genres)]),
            "subgenre_f1": _records(each[~each.index.isin(self.genres)]),
            "co_occurrence": crossed("genre", "also", true, true),
            "misprediction": crossed("missed", "wrongly named", true & ~predicted, predicted & ~true),
            "reliability": metrics.reliability(self.output, self.labels).to_dict("records"),
            "coverage": self.summary["coverage"],
            "cost": self.summary["cost"],
        }
