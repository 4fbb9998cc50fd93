"""Fleiss's and Cohen's kappa. Two answers agree only if they are the same."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from annotation.consensus.votes import Votes

_CERTAIN = 1 - 1e-12  # chance agreement from which kappa is undefined


def fleiss_kappa(counts: np.ndarray | csr_array) -> float | None:
    """`counts` is `[books, values]`, for books with at least two answers. They need not have equally many."""
    if not counts.shape[0]:
        return None
    counts = counts.astype(float)
    answers, shares = counts.sum(1), counts.sum(0) / counts.sum()
    observed, chance = np.mean(((counts * counts).sum(1) - answers) / (answers * (answers - 1))), shares @ shares
    return float((observed - chance) / (1 - chance)) if chance < _CERTAIN else None


def cohen_kappas(votes: Votes, values: np.ndarray) -> pd.DataFrame:
    """By the positions of every two annotators: their shared `books`, and their `kappa` on each vote's value.

    It is NaN for a single book, and where both always gave the same value.
    """
    one, other = votes.pairs
    in_order, people = votes.annotator[one] < votes.annotator[other], max(len(votes.annotators), 1)
    first, second = np.where(in_order, one, other), np.where(in_order, other, one)
    pairs, pair = np.unique(votes.annotator[first] * people + votes.annotator[second], return_inverse=True)
    shape, books = (len(pairs), values.max(initial=0) + 1), np.bincount(pair)
    left, right = (csr_array((np.ones(len(pair)), (pair, values[rows])), shape=shape) for rows in (first, second))
    observed, chance = np.bincount(pair, values[first] == values[second]) / books, (left * right).sum(1) / books**2
    kappa = (observed - chance) / np.where((chance < _CERTAIN) & (books > 1), 1 - chance, np.nan)
    return pd.DataFrame({"books": books, "kappa": kappa}, pd.MultiIndex.from_arrays(np.divmod(pairs, people)))


def kappas(votes: Votes, values: np.ndarray) -> dict[str, float | None]:
    """Cohen's is the mean over pairs of annotators, each weighted by its books."""
    counts = votes.tally(values, values.max(initial=0) + 1)[votes.per_item >= 2]
    pairs = cohen_kappas(votes, values).dropna()
    cohen = float(np.average(pairs.kappa, weights=pairs.books)) if len(pairs) else None
    return {"fleiss_kappa": fleiss_kappa(counts), "cohen_kappa": cohen}
