"""Votes as arrays, for agreement and consensus."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from annotation.projects.labels import KEY_SEPARATOR
from imagine.taxonomies.taxonomy import Taxonomy


def numbered(values: Iterable[Hashable]) -> tuple[np.ndarray, list[Any]]:
    """Each value's number, and the distinct values in order of appearance."""
    seen: dict[Hashable, int] = {}
    return np.fromiter((seen.setdefault(value, len(seen)) for value in values), np.int64), list(seen)


def row_columns(matrix: csr_array) -> Iterator[np.ndarray]:
    """For each row, the columns that have an entry, in order."""
    matrix = matrix.sorted_indices()
    return (matrix.indices[start:end] for start, end in pairwise(matrix.indptr.tolist()))


@dataclass(frozen=True)
class Votes:
    """A vote is an item, an annotator and one of the distinct `choices`. No annotator votes twice on an item."""

    item: np.ndarray
    annotator: np.ndarray
    choice: np.ndarray
    items: Sequence[Any]
    annotators: Sequence[Any]
    labels: Sequence[str]  # the keys of nodes, level by level
    categories: Sequence[str]
    choice_labels: csr_array  # [choices, labels]: 1 where the choice has the label
    choice_category: np.ndarray  # [choices]

    @classmethod
    def of(
        cls,
        items: Iterable[Hashable],
        annotators: Iterable[Hashable],
        answers: Iterable[str],
        taxonomy: Taxonomy | None = None,
    ) -> Votes:
        """An answer is its category, then its labels in sorted order, joined by "|"."""
        (item, item_names), (annotator, annotator_names), (choice, choices) = map(
            numbered, (items, annotators, answers)
        )
        parts = [text.split("|") for text in choices]
        given, named = {label for part in parts for label in part[1:]}, {part[0] for part in parts}
        if taxonomy:
            labels, categories = [genre.id for genre in taxonomy.genres], list(taxonomy.category_ids)
        else:
            labels, categories = [], sorted(named if len(named) > 1 else named | {""})  # one implies others
        labels = sorted([*labels, *sorted(given.difference(labels))], key=lambda key: key.count(KEY_SEPARATOR))
        categories += sorted(named.difference(categories))
        column = {label: index for index, label in enumerate(labels)}
        rows = np.array([row for row, part in enumerate(parts) for _ in part[1:]], int)
        columns = np.array([column[label] for part in parts for label in part[1:]], int)
        members = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(len(parts), len(labels)))
        category = np.array([categories.index(part[0]) for part in parts], np.int64)
        return cls(item, annotator, choice, item_names, annotator_names, labels, categories, members, category)

    def __len__(self) -> int:
        return len(self.item)

    def where(self, rows: np.ndarray) -> Votes:
        return replace(self, item=self.item[rows], annotator=self.annotator[rows], choice=self.choice[rows])

    @cached_property
    def per_item(self) -> np.ndarray:
        return np.bincount(self.item, minlength=len(self.items))

    @property
    def category(self) -> np.ndarray:
        return self.choice_category[self.choice]

    @cached_property
    def label_depth(self) -> np.ndarray:
        """1 for a genre, and more for sub-genres."""
        return np.array([key.count(KEY_SEPARATOR) + 1 for key in self.labels], int)

    @cached_property
    def label_parent(self) -> np.ndarray:
        """The position of each label's parent, or -1."""
        column = {key: index for index, key in enumerate(self.labels)}
        return np.array([column.get(key.rpartition(KEY_SEPARATOR)[0], -1) for key in self.labels], int)

    def down_to(self, depth: int) -> Votes:
        """The same votes without their deeper labels. Choices that become equal are one."""
        if (width := int(np.count_nonzero(self.label_depth <= depth))) == len(self.labels):
            return self
        members = self.choice_labels[:, :width]
        choice, _ = numbered(zip(self.choice_category.tolist(), map(bytes, row_columns(members)), strict=True))
        first = np.unique(choice, return_index=True)[1]
        cut = {"choice_labels": members[first], "choice_category": self.choice_category[first]}
        return replace(self, choice=choice[self.choice], labels=self.labels[:width], **cut)

    @property
    def single_label(self) -> bool:
        return bool((self.choice_labels.sum(1) == 1).all())

    def tally(self, values: np.ndarray, width: int) -> csr_array:
        """`[items, width]`: how many of each item's votes have each value."""
        return csr_array((np.ones(len(self), np.float32), (self.item, values)), shape=(len(self.items), width))

    @cached_property
    def label_counts(self) -> csr_array:
        """`[items, labels]`: how many of each item's votes have each label."""
        return self.tally(self.choice, len(self.choice_category)) @ self.choice_labels

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Every two votes on the same item, once."""
        order = np.argsort(self.item, kind="stable")
        ordered, starts = self.item[order], np.arange(len(self))
        first, second = [starts[:0]], [starts[:0]]
        for gap in range(1, self.per_item.max(initial=0)):
            starts = starts[starts + gap < len(self)]
            starts = starts[ordered[starts] == ordered[starts + gap]]
            first.append(order[starts])
            second.append(order[starts + gap])
        return np.concatenate(first), np.concatenate(second)
