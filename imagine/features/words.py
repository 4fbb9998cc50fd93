"""A linear model on TF-IDF words and word pairs. It reads the whole blurb, and knows rare words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from torch import Tensor

_HASHER = HashingVectorizer(
    n_features=2**21, ngram_range=(1, 2), alternate_sign=False, norm=None, strip_accents="unicode", dtype=np.float32
)


def count_words(texts: Sequence[str]) -> csr_matrix:
    return _HASHER.transform(texts or [""])[: len(texts)]


@dataclass
class WordModel:
    columns: Tensor  # the hashes that are kept
    idf: Tensor
    weight: Tensor  # [columns, categories + genres]
    bias: Tensor

    def tfidf(self, counts: csr_matrix) -> csr_matrix:
        columns = self.columns.numpy()  # they are sorted; slicing by them would walk all two million hashes
        places = np.searchsorted(columns, counts.indices)
        found = np.append(columns, -1)[places] == counts.indices
        starts = np.append(0, found.cumsum())[counts.indptr]
        kept = csr_matrix((counts.data[found], places[found], starts), shape=(counts.shape[0], len(columns)))
        kept.data = (1 + np.log(kept.data)) * self.idf.numpy()[kept.indices]
        return normalize(kept, copy=False) if min(kept.shape) else kept

    def margins(self, counts: csr_matrix) -> Tensor:
        """A margin for each category and genre, then the share of the text that is in the vocabulary, less one."""
        features = self.tfidf(counts)
        familiar = torch.from_numpy(features.getnnz(1) / np.maximum(counts.getnnz(1), 1)).float()
        return torch.cat(
            [torch.from_numpy(features @ self.weight.numpy()).float() + self.bias, familiar[:, None] - 1], 1
        )
