"""Counting a text's terms by their hashes.

The hashes are those of scikit-learn's HashingVectorizer, which saved models hold. Importing that takes most of a second.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise

import mmh3
import numpy as np
from scipy.sparse import csr_matrix
from torch import Tensor

from imagine.features.language import UNSPACED
from imagine.features.names import letters

HASHES = 2**21
_WORD = re.compile(r"\b\w\w+\b")


def words(text: str) -> list[str]:
    """In lower case and without accents."""
    if not (text := text.lower()).isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return _WORD.findall(text)


def words_and_pairs(text: str) -> list[str]:
    return [*(found := words(text)), *map(" ".join, pairwise(found))]


def letter_runs(text: str) -> list[str]:
    """Runs of six letters, across spaces."""
    text = letters(text)
    return [text[start : start + 6] for start in range(len(text) - 5)]


def word_pieces(text: str) -> list[str]:
    """Runs of four letters within words, which find the parts of compounds; of two in a script without spaces."""
    found = [(word, 2) if UNSPACED.search(word) else (f" {word} ", 4) for word in re.findall(r"\w+", text.casefold())]
    return [word[start : start + size] for word, size in found for start in range(max(len(word) - size, 0) + 1)]


def count_terms(
    texts: Sequence[str], split: Callable[[str], list[str]] = words_and_pairs, once: bool = False
) -> csr_matrix:
    """`[texts, hashes]`. With `once`, a term counts once however often its text has it."""
    hashes = [np.fromiter(map(mmh3.hash, split(text)), np.int64) for text in texts]
    columns, starts = np.abs(np.concatenate([*hashes, np.zeros(0, int)])) % HASHES, np.cumsum([0, *map(len, hashes)])
    counts = csr_matrix((np.ones(len(columns), np.float32), columns, starts), shape=(len(texts), HASHES))
    counts.sum_duplicates()
    return counts.sign() if once else counts


def commonest_terms(counts: csr_matrix, most: int, fewest_books: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted hashes, and how many books have each."""
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    common = np.flatnonzero(frequency >= fewest_books)
    columns = np.sort(common[np.argsort(-frequency[common], kind="stable")[:most]])
    return columns, frequency[columns]


def known_terms(counts: csr_matrix, columns: Tensor) -> csr_matrix:
    """`counts[:, columns]`, for sorted columns, without walking all two million hashes."""
    places = np.searchsorted(columns.numpy(), counts.indices)
    found = np.concatenate((columns.numpy(), [-1]))[places] == counts.indices
    starts = np.append(0, found.cumsum())[counts.indptr]
    return csr_matrix((counts.data[found], places[found], starts), shape=(counts.shape[0], len(columns)))
