"""Fitting the word model and the term tables. All targets here are by label column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC
from torch import Tensor

from imagine.books.book import Book
from imagine.config import Config
from imagine.features.encoders import EncodedBooks
from imagine.features.language import detect_language
from imagine.features.terms import commonest_terms, count_terms
from imagine.features.words import SHARE_STEPS, LetterTable, TermTable, WordModel, WordStatistics
from imagine.model.targets import Targets
from imagine.progress import track

_MAIN_LANGUAGE_SHARE = 0.6


def main_language(books: Sequence[Book]) -> str:
    """The language of most blurbs, or "" where they are mixed, or too few to tell."""
    languages = Counter(detect_language(book.text) for book in books if book.blurb)
    return next((code for code, count in languages.items() if count >= _MAIN_LANGUAGE_SHARE * len(books)), "")


def fit_word_statistics(
    encoded: EncodedBooks, targets: Targets, subsets: Sequence[Tensor], config: Config
) -> list[WordStatistics]:
    """One from each subset of the books. The term tables also count the authors, whom blurbs and covers often name."""
    books, language, most = encoded.books, config.words.language, config.words.terms
    readable = torch.tensor([not language or detect_language(book.text) == language for book in books])
    terms = count_terms([book.text for book in books])
    words = TermTable.count([" ".join([book.text, *book.authors]) for book in books])
    on_covers = zip(books, encoded.covers, strict=True)
    letters = LetterTable.count([" ".join([book.title, *book.authors, cover.text]) for book, cover in on_covers])
    return [
        WordStatistics(
            fit_word_model(terms[rows.numpy()], targets[rows], config),
            TermTable(*term_shares(words[rows.numpy()], targets[rows], most, rarity=0.5)),
            LetterTable(*term_shares(letters[rows.numpy()], targets[rows], most, rarity=0.3)),
        )
        for rows in track((subset & readable for subset in subsets), "Fitting word models", len(subsets))
    ]


def term_shares(counts: csr_matrix, targets: Targets, most: int, rarity: float) -> tuple[Tensor, ...]:
    """The fields of a term table. A term's weight is the number of its books to the power of minus `rarity`."""
    (columns, books), labels = commonest_terms(counts, most, 1), targets.imputed()
    shares = torch.from_numpy(counts[:, columns].T @ labels.numpy() / books[:, None])
    weight = torch.from_numpy(books**-rarity).float()
    return torch.from_numpy(columns).int(), weight, (SHARE_STEPS * shares).round().byte(), labels.mean(0)


def fit_word_model(counts: csr_matrix, targets: Targets, config: Config) -> WordModel:
    model = WordModel.untrained(counts, config.words.vocabulary, 2, 0)
    weight, bias = fit_svms(model.tfidf(counts), targets, config)
    return replace(model, weight=weight, bias=bias)


def fit_svms(features: csr_matrix | np.ndarray, targets: Targets, config: Config) -> tuple[Tensor, Tensor]:
    """The weights `[features, columns]` and the biases of a linear SVM for each column, fitted on the books that observe it."""
    weight, bias = torch.zeros(features.shape[1], targets.nodes.shape[1]), 2.0 * targets.nodes.any(0) - 1
    features, cell_weights = features.astype(np.float64), targets.weights(config.loss.partial_weight).numpy()
    for column, (target, rows) in enumerate(zip(targets.nodes.T.numpy(), targets.observed.T.numpy(), strict=True)):
        if len(weight) and len(np.unique(target[rows])) == 2:
            svm = LinearSVC(C=config.words.regularisation, dual=True, tol=0.05, random_state=config.seed)
            svm.fit(features if rows.all() else features[rows], target[rows], sample_weight=cell_weights[rows, column])
            weight[:, column], bias[column] = torch.from_numpy(svm.coef_[0]), svm.intercept_[0]
    return weight, bias
