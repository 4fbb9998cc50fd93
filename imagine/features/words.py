"""What a text's own words say of its genres. These models read the whole blurb, and know rare words and names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor

from imagine.batch import Batch
from imagine.features.terms import commonest_terms, count_terms, known_terms, letter_runs, words

SHARE_STEPS = 255


def lift(shares: Tensor, usual: Tensor) -> Tensor:
    """How far some books' label shares lie above the usual ones, in log-odds."""
    return shares.logit(1e-3) - usual.logit(1e-3)


@dataclass
class WordModel(Batch):
    """A linear model on TF-IDF terms."""

    columns: Tensor  # the hashes that are kept
    idf: Tensor
    weight: Tensor  # [hashes, label columns]
    bias: Tensor

    @classmethod
    def untrained(cls, counts: csr_matrix, most: int, fewest_books: int, labels: int) -> WordModel:
        """For the commonest of these terms."""
        columns, books = commonest_terms(counts, most, fewest_books)
        idf = torch.from_numpy(np.log((1 + counts.shape[0]) / (1 + books)) + 1).float()
        return cls(torch.from_numpy(columns).int(), idf, torch.zeros(len(columns), labels), torch.zeros(labels))

    def tfidf(self, counts: csr_matrix) -> csr_matrix:
        kept = known_terms(counts, self.columns)
        kept.data = (1 + np.log(kept.data)) * self.idf.numpy()[kept.indices]
        kept.data /= np.sqrt(kept.power(2).sum(1).A1).repeat(kept.getnnz(1))
        return kept

    def margins(self, counts: csr_matrix) -> tuple[Tensor, Tensor]:
        """A margin for each label column, and the share of the text that is in the vocabulary, less one."""
        features = self.tfidf(counts)
        familiar = torch.from_numpy(features.getnnz(1) / np.maximum(counts.getnnz(1), 1)).float()
        return torch.from_numpy(features @ self.weight.numpy()).float() + self.bias, familiar[:, None] - 1


@dataclass
class TermTable(Batch):
    """For each word, the label shares of the books that have it. Rare words, such as a series' hero, count most."""

    columns: Tensor  # the hashes that are kept
    weight: Tensor
    shares: Tensor  # [hashes, label columns], in `SHARE_STEPS`
    usual: Tensor  # the shares among all books

    @staticmethod
    def count(texts: Sequence[str]) -> csr_matrix:
        return count_terms(texts, words, once=True)

    def lifts(self, texts: Sequence[str], prior_books: float) -> Tensor:
        """One for each label column; zeros for a text with no known term."""
        found = known_terms(self.count(texts), self.columns)
        terms, places = torch.from_numpy(found.indices).long().unique(return_inverse=True)
        votes = csr_matrix((self.weight[terms[places]].numpy(), places, found.indptr), (len(texts), len(terms)))
        given = torch.from_numpy(votes @ (self.shares[terms] / SHARE_STEPS).numpy())
        return lift((given + prior_books * self.usual) / (torch.from_numpy(votes.sum(1).A) + prior_books), self.usual)


class LetterTable(TermTable):
    """The same for runs of six letters, across spaces. Most of a name's runs survive a misread letter or a lost space."""

    @staticmethod
    def count(texts: Sequence[str]) -> csr_matrix:
        return count_terms(texts, letter_runs, once=True)


@dataclass
class WordStatistics(Batch):
    word_model: WordModel
    rare_words: TermTable
    cover_letters: LetterTable  # for the text on covers; counted from that, and from titles and authors
