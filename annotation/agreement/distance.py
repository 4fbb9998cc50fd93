"""The MASI distance between label sets (Passonneau, 2006), plain or aware of the hierarchy."""

from typing import Literal

import numpy as np

from annotation.consensus.votes import Votes

Distance = Literal["hierarchy", "masi"]
_BLOCK = 512  # sets that are compared with as many others at a time


def masi(shared: np.ndarray, first: np.ndarray | int, second: np.ndarray | int) -> np.ndarray:
    """The distance, from the sizes of two sets and of their overlap."""
    nested = (shared == np.minimum(first, second)) * 1.0
    monotonicity = (1 + nested + nested * (first == second)) / 3
    return 1 - monotonicity * shared / np.maximum(first + second - shared, 1)


class ChoiceSets:
    """The distinct answers as sets of nodes. With the hierarchy, a set has the category too, so answers in different
    categories share nothing, and answers in one category always share something."""

    def __init__(self, votes: Votes, distance: Distance) -> None:
        self.members, self.with_category = votes.choice_labels, distance == "hierarchy" and len(votes.categories) > 1
        self.category = votes.choice_category * self.with_category
        self.sizes = np.diff(self.members.indptr) + self.with_category

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        shared = (self.members[first] * self.members[second]).sum(1).astype(np.int64) + self.with_category
        return masi(shared * (self.category[first] == self.category[second]), self.sizes[first], self.sizes[second])

    def mean_from(self, shares: np.ndarray) -> np.ndarray:
        """Each set's mean distance from a set drawn with these shares. Memory does not grow with the square of the sets."""
        similarity, kinds = np.zeros(len(shares)), self.category * (self.sizes.max(initial=0) + 1) + self.sizes
        alike = (np.flatnonzero((kinds == kind) & (shares > 0)) for kind in np.unique(kinds[shares > 0]))
        blocks = [block for rows in alike for block in np.array_split(rows, -(-len(rows) // _BLOCK))]
        members = [self.members[block] for block in blocks]
        for index, columns in enumerate(blocks):
            others = members[index].T.toarray(order="C")
            for rows, own in zip(blocks[index:], members[index:], strict=True):
                if self.category[rows[0]] == self.category[columns[0]]:
                    sizes = self.sizes[rows[0]], self.sizes[columns[0]]
                    by_overlap = 1 - masi(np.arange(self.with_category, min(sizes) + 1), *sizes)
                    close = by_overlap.take((own @ others).astype(np.intp))
                    similarity[rows] += close @ shares[columns]
                    if rows is not columns:
                        similarity[columns] += shares[rows] @ close
        return 1 - similarity
