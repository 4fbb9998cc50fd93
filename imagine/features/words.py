"""What a text's own words say of its genres. These models read the whole blurb, and know rare words and names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from torch import Tensor

from imagine.features.names import letters

_HASHING = {"n_features": 2**21, "alternate_sign": False, "norm": None, "dtype": np.float32}
WORDS_AND_PAIRS = HashingVectorizer(ngram_range=(1, 2), strip_accents="unicode", **_HASHING)
WORDS = HashingVectorizer(strip_accents="unicode", binary=True, **_HASHING)
# Runs of six letters, across the spaces: most of a name's survive a misread letter or a lost space.
RUNS = HashingVectorizer(analyzer="char", ngram_range=(6, 6), preprocessor=letters, binary=True, **_HASHING)
SHARE_STEPS = 255
_DOUBT = 2  # the weight of the corpus's own shares, in terms of one book


def count_terms(texts: Sequence[str], hasher: HashingVectorizer = WORDS_AND_PAIRS) -> csr_matrix:
    return hasher.transform(texts or [""])[: len(texts)]


def _known(counts: csr_matrix, columns: Tensor) -> csr_matrix:
    """`counts[:, columns]`, for sorted columns, without walking all two million hashes."""
    places = np.searchsorted(columns.numpy(), counts.indices)
    found = np.append(columns.numpy(), -1)[places] == counts.indices
    starts = np.append(0, found.cumsum())[counts.indptr]
    return csr_matrix((counts.data[found], places[found], starts), shape=(counts.shape[0], len(columns)))


def lift(shares: Tensor, usual: Tensor) -> Tensor:
    """How far some books' label shares lie above the usual ones, in log-odds."""
    return shares.logit(1e-3) - usual.logit(1e-3)


@dataclass
class WordModel:
    """A linear SVM on TF-IDF words and pairs."""

    columns: Tensor  # the hashes that are kept
    idf: Tensor
    weight: Tensor  # [columns, categories + genres]
    bias: Tensor

    def tfidf(self, counts: csr_matrix) -> csr_matrix:
        kept = _known(counts, self.columns)
        kept.data = (1 + np.log(kept.data)) * self.idf.numpy()[kept.indices]
        return normalize(kept, copy=False) if min(kept.shape) else kept

    def margins(self, counts: csr_matrix) -> Tensor:
        """A margin for each category and genre, then the share of the text that is in the vocabulary, less one."""
        features = self.tfidf(counts)
        familiar = torch.from_numpy(features.getnnz(1) / np.maximum(counts.getnnz(1), 1)).float()
        return torch.cat(
            [torch.from_numpy(features @ self.weight.numpy()).float() + self.bias, familiar[:, None] - 1], 1
        )


@dataclass
class TermTable:
    """For each term, the label shares of the books that have it. Rare terms count most: a series' hero, an author."""

    columns: Tensor = field(default_factory=lambda: torch.zeros(0, dtype=torch.int32))
    weight: Tensor = field(default_factory=lambda: torch.zeros(0))
    shares: Tensor = field(default_factory=lambda: torch.zeros(0, 0, dtype=torch.uint8))  # in `SHARE_STEPS`
    usual: Tensor = field(default_factory=lambda: torch.zeros(0))

    def lifts(self, counts: csr_matrix) -> Tensor:
        """One for each category and genre; zeros for a text with no known term."""
        found = _known(counts, self.columns)
        terms, places = torch.from_numpy(found.indices).long().unique(return_inverse=True)
        votes = csr_matrix((self.weight[terms[places]].numpy(), places, found.indptr), (counts.shape[0], len(terms)))
        given = torch.from_numpy(votes @ (self.shares[terms] / SHARE_STEPS).numpy())
        return lift((given + _DOUBT * self.usual) / (torch.from_numpy(votes.sum(1).A) + _DOUBT), self.usual)


class Lexicon(NamedTuple):
    words: WordModel
    rare_words: TermTable
    lettering: TermTable  # for the text on covers; counted from that, and from titles and authors

    def describe(self, texts: Sequence[str], on_cover: bool) -> Tensor:
        """The margins, the lifts, and last the share of the text that is familiar."""
        margins = self.words.margins(count_terms(texts))
        table, hasher = (self.lettering, RUNS) if on_cover else (self.rare_words, WORDS)
        return torch.cat([margins[:, :-1], table.lifts(count_terms(texts, hasher)), margins[:, -1:]], 1)
