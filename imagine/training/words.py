"""Fitting the word model and the term tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC
from torch import Tensor

from imagine.config import Config
from imagine.features.inputs import Encoded
from imagine.features.words import RUNS, SHARE_STEPS, WORDS, Lexicon, TermTable, WordModel, count_terms
from imagine.progress import track


def fit_lexicons(
    encoded: Encoded, targets: Tensor, weights: Tensor, subsets: Sequence[Tensor], config: Config
) -> list[Lexicon]:
    """One from each subset of the books. The term tables also count the authors, whom blurbs and covers often name."""
    books = encoded.books
    counts = count_terms([book.text for book in books])
    words = count_terms([" ".join([book.text, *book.authors]) for book in books], WORDS)
    runs = count_terms(
        [" ".join([book.title, *book.authors, cover.text]) for book, cover in zip(books, encoded.covers, strict=True)],
        RUNS,
    )
    return [
        Lexicon(
            fit_words(counts[rows.numpy()], targets[rows], weights[rows], config),
            fit_terms(words[rows.numpy()], targets[rows], config.words.terms, rarity=0.5),
            fit_terms(runs[rows.numpy()], targets[rows], config.words.terms, rarity=0.3),
        )
        for rows in track(subsets, "Fitting word models", len(subsets))
    ]


def _commonest(counts: csr_matrix, most: int, fewest_books: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted hashes, and how many books have each."""
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    common = np.flatnonzero(frequency >= fewest_books)
    columns = np.sort(common[np.argsort(-frequency[common], kind="stable")[:most]])
    return columns, frequency[columns]


def fit_terms(counts: csr_matrix, targets: Tensor, most: int, rarity: float) -> TermTable:
    """A term's weight is the number of its books to the power of minus `rarity`."""
    columns, books = _commonest(counts, most, 1)
    shares = torch.from_numpy(counts[:, columns].T @ targets.numpy() / books[:, None])
    weight = torch.from_numpy(books**-rarity).float()
    return TermTable(torch.from_numpy(columns).int(), weight, (SHARE_STEPS * shares).round().byte(), targets.mean(0))


def fit_words(counts: csr_matrix, targets: Tensor, weights: Tensor, config: Config) -> WordModel:
    """`weights` has one for each cell of `targets`."""
    columns, books = _commonest(counts, config.words.vocabulary, 2)
    idf = np.log((1 + counts.shape[0]) / (1 + books)) + 1
    model = WordModel(torch.from_numpy(columns).int(), torch.from_numpy(idf).float(), torch.empty(0), torch.empty(0))
    weight, bias = fit_svms(model.tfidf(counts), targets, weights, config)
    return replace(model, weight=weight, bias=bias)


def fit_svms(
    features: csr_matrix | np.ndarray, targets: Tensor, weights: Tensor, config: Config
) -> tuple[Tensor, Tensor]:
    """The weights `[features, columns]` and the biases of a linear SVM for each column of `targets`."""
    weight, bias = torch.zeros(features.shape[1], targets.shape[1]), 2 * targets.amax(0) - 1
    features = features.astype(np.float64)
    for column, (target, cell_weights) in enumerate(zip(targets.T, weights.T, strict=True)):
        if len(weight) and target.min() < target.max():
            svm = LinearSVC(C=config.words.regularisation, dual=True, tol=0.05, random_state=config.seed)
            svm.fit(features, target.numpy(), sample_weight=cell_weights.numpy())
            weight[:, column], bias[column] = torch.from_numpy(svm.coef_[0]), svm.intercept_[0]
    return weight, bias
