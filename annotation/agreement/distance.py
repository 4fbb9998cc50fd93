"""The MASI distance between label sets (Passonneau, 2006), plain or aware of the hierarchy."""

from typing import Literal

import numpy as np

from annotation.consensus.votes import Votes

Distance = Literal["hierarchy", "masi"]
_BLOCK = 2**18  # pairs of sets at a time


def masi(shared: np.ndarray, first: np.ndarray | int, second: np.ndarray | int) -> np.ndarray:
    """The distance, from the sizes of two sets and of their overlap."""
    nested = (shared == np.minimum(first, second)) * 1.0
    monotonicity = (1 + nested + nested * (first == second)) / 3
    return 1 - monotonicity * shared / np.maximum(first + second - shared, 1)


class ChoiceSets:
    """The distinct answers as sets. With the hierarchy, a set is the category and the genres under it, so
    answers in different categories share nothing, and answers in one category always share something."""

    def __init__(self, votes: Votes, distance: Distance) -> None:
        self.members, self.category = votes.choice_labels, np.zeros_like(votes.choice_category)
        if distance == "hierarchy" and len(votes.categories) > 1:
            self.members, self.category = (
                np.pad(self.members, ((0, 0), (1, 0)), constant_values=True),
                votes.choice_category,
            )
        self.sizes = self.members.sum(1)

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        bits = np.packbits(self.members, axis=1)
        shared = np.bitwise_count(bits[first] & bits[second]).sum(1, dtype=np.int64) * (
            self.category[first] == self.category[second]
        )
        return masi(shared, self.sizes[first], self.sizes[second])

    def mean_from(self, shares: np.ndarray) -> np.ndarray:
        """Each set's mean distance from a set drawn with these shares. Memory does not grow with the square of the sets."""
        members, similarity = self.members.astype(np.float32), np.zeros(len(shares))
        kinds = self.category * (self.sizes.max(initial=0) + 1) + self.sizes
        groups = [np.flatnonzero((kinds == kind) & (shares > 0)) for kind in np.unique(kinds[shares > 0])]
        for index, rows in enumerate(groups):
            for columns in (group for group in groups[index:] if self.category[group[0]] == self.category[rows[0]]):
                sizes = self.sizes[rows[0]], self.sizes[columns[0]]
                by_overlap, others = 1 - masi(np.arange(min(sizes) + 1), *sizes), members[columns].T.copy()
                for block in np.array_split(rows, -(-len(rows) * len(columns) // _BLOCK)):
                    close = by_overlap.take((members[block] @ others).astype(np.intp))
                    similarity[block] += close @ shares[columns]
                    if columns is not rows:
                        similarity[columns] += shares[block] @ close
        return 1 - similarity
