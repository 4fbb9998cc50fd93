"""Krippendorff's alpha, with a bootstrap interval over books. A book that someone did not label is missing, not "no"."""

from dataclasses import dataclass
from functools import cached_property

import krippendorff
import numpy as np
from scipy.sparse import csr_array

from annotation.agreement.distance import ChoiceSets, Distance
from annotation.consensus.votes import Votes

RESAMPLES = 1000
_MAX_GROUPS = 500
_PACKAGE_CELLS = 2**24  # the package builds an array of books x values x values
NO_SHARED_BOOKS = "No book has answers from two people yet."
ONE_VALUE = "Every answer is the same, so chance agreement cannot be told from real agreement."
TOO_FEW = "Too few books to tell: the figure would rest on a single one."


@dataclass(frozen=True)
class Alpha:
    alpha: float | None
    interval: tuple[float, float] | None  # 95%
    books: int  # with at least two answers
    raw_agreement: float | None  # the share of pairs of answers on a book that are equal
    prevalence: float | None  # the share of answers that have the genre, or else the commonest value
    undefined: str | None = None  # why there is no alpha
    warning: str | None = None  # why an alpha has no interval, and should not be relied on


NOTHING_SHARED = Alpha(None, None, 0, None, None, NO_SHARED_BOOKS)


class Resampler:
    """Sums over bootstrap samples of books. Many books are split at random into groups, and groups are sampled."""

    def __init__(self, books: int) -> None:
        rng, groups = np.random.default_rng(0), max(min(books, _MAX_GROUPS), 1)
        self.grouping = csr_array(
            (np.ones(books), (rng.permutation(books) % groups, np.arange(books))), shape=(groups, books)
        )
        self.draws = rng.multinomial(groups, np.full(groups, 1 / groups), RESAMPLES).astype(float)

    def sums(self, per_book: np.ndarray) -> np.ndarray:
        return self.draws @ (self.grouping @ per_book)


def _interval(observed: np.ndarray, expected: np.ndarray, informative: int) -> tuple[float, float] | None:
    """From each resample's observed and expected disagreement. `informative` books have other than the commonest answer.

    If people agree on all of a few books, or on none, so do all resamples. The interval therefore reaches at least as
    far as the exact binomial (Clopper-Pearson) bound for that many books.
    """
    defined = expected > 1e-12
    if informative < 2 or not defined.any():
        return None
    low, high = np.percentile(1 - observed[defined] / expected[defined], [2.5, 97.5])
    bound = 0.025 ** (1 / informative)
    return min(float(low), bound), max(float(high), 1 - bound)


def nominal_alpha(counts: np.ndarray, resampler: Resampler, prevalent: int | None = None) -> Alpha:
    """`counts` is `[books, values]`, for books with at least two answers."""
    if not len(counts):
        return NOTHING_SHARED
    counts = counts.astype(float)
    ones = np.ones(counts.shape[1])
    answers, totals = counts @ ones, np.ones(len(counts)) @ counts
    differing = (answers**2 - counts**2 @ ones) / (answers - 1)
    raw = float(1 - differing.sum() / answers.sum())
    prevalence = float((totals.max() if prevalent is None else totals[prevalent]) / totals.sum())
    if np.count_nonzero(totals) < 2:
        return Alpha(None, None, len(counts), raw, prevalence, ONE_VALUE)
    if counts.size * counts.shape[1] <= _PACKAGE_CELLS:
        alpha = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    else:
        alpha = 1 - differing.sum() * (totals.sum() - 1) / (totals.sum() ** 2 - totals @ totals)
    drawn = resampler.sums(counts)
    size = drawn.sum(1)
    informative = int(np.count_nonzero(counts[:, totals.argmax()] < answers))
    interval = _interval(resampler.sums(differing), (size**2 - (drawn**2).sum(1)) / (size - 1), informative)
    return Alpha(float(alpha), interval, len(counts), raw, prevalence, warning=None if interval else TOO_FEW)


class SetAgreement:
    """Alpha on whole answers. Arrays are per item, or per pair of `votes.pairs`."""

    def __init__(self, votes: Votes, distance: Distance) -> None:
        self.votes = votes = votes.where(votes.per_item[votes.item] >= 2)
        sets, (first, second), items = ChoiceSets(votes, distance), votes.pairs, len(votes.items)
        self.distances = sets.between(votes.choice[first], votes.choice[second])
        weight = 2 / (votes.per_item[votes.item[first]] - 1)
        self.disagreement = np.bincount(votes.item[first], weight * self.distances, items)
        self.unequal = np.bincount(votes.item[first], weight * (self.distances > 0), items)
        self.shares = np.bincount(votes.choice, minlength=len(sets.sizes)) / max(len(votes), 1)
        self._sets = sets

    @cached_property
    def expected(self) -> np.ndarray:
        """The sum of an item's answers' mean distances from an answer drawn at random."""
        return np.bincount(self.votes.item, self._sets.mean_from(self.shares)[self.votes.choice], len(self.votes.items))

    @property
    def chance(self) -> float:
        """The mean distance of two answers drawn at random."""
        return float(self.expected.sum() / len(self.votes))

    def alpha(self, items: np.ndarray | None = None) -> Alpha:
        """With `items`, a mask, alpha on those alone against the chance level of all, so that periods can be compared."""
        rows = np.flatnonzero((self.votes.per_item > 0) & (True if items is None else items))
        if not len(rows):
            return NOTHING_SHARED
        answers = self.votes.per_item[rows]
        raw, prevalence = float(1 - self.unequal[rows].sum() / answers.sum()), float(self.shares.max())
        if self.chance < 1e-12:
            return Alpha(None, None, len(rows), raw, prevalence, ONE_VALUE)
        size, disagreement, expected = (
            Resampler(len(rows)).sums(np.stack([answers, self.disagreement[rows], self.expected[rows]], 1)).T
        )
        correction = len(self.votes) / (len(self.votes) - 1)
        # A resample's chance level, to first order: computing it anew would cost the square of the sets each time.
        chance = (expected / size) ** 2 / self.chance if items is None else np.full(len(size), self.chance)
        alpha = 1 - self.disagreement[rows].sum() / answers.sum() / (self.chance * correction)
        uncommon = self.votes.item[self.votes.choice != self.shares.argmax()]
        informative = np.count_nonzero(np.bincount(uncommon)) if items is None else len(rows)
        interval = _interval(disagreement / size, chance * correction, int(informative))
        return Alpha(float(alpha), interval, len(rows), raw, prevalence, warning=None if interval else TOO_FEW)


def category_alpha(votes: Votes) -> Alpha:
    counts = votes.tally(votes.category, len(votes.categories)).toarray()[votes.per_item >= 2]
    return nominal_alpha(counts, Resampler(len(counts)))
