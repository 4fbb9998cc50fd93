"""Learning from labelled books: a ridge regression of what the descriptions alone get wrong on them.

The regression is solved through its kernel, which gives each book's
leave-one-out score at no cost, and is then kept as weights, so that a bundle holds no book's own features.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor
from torch.nn.functional import normalize

from imagine.batch import Batch
from imagine.config import SchemeConfig
from imagine.features.terms import count_terms, word_pieces, words
from imagine.features.words import WordModel
from imagine.own_scheme.signals import Signals
from imagine.progress import track
from imagine.taxonomies.tree import LabelTree

BLOCK = 4000  # books. More are split into blocks whose weights are averaged, so that the time grows in step with them
_MOST_TERMS, _MOST_WEIGHTS = 60_000, 6_000_000  # of each kind of term


def _vectors(books: Signals, typical_scores: Tensor, config: SchemeConfig) -> Tensor:
    shipped, weights = normalize(books.shipped.sqrt() - typical_scores.sqrt()), config.examples
    parts = zip(
        (weights.shipped, weights.tuned, weights.pretrained, weights.caption, weights.cover),
        (shipped, books.tuned, books.pretrained, books.caption, books.cover),
        strict=True,
    )
    return torch.cat([weight**0.5 * part for weight, part in parts], 1)


def _counts(books: Signals) -> list[csr_matrix]:
    texts = books.text.tolist()
    return [count_terms(texts, words), count_terms(texts, word_pieces), count_terms(books.names.tolist(), str.split)]


@dataclass
class Examples(Batch):
    """Every weight has a column for each of `nodes`."""

    nodes: Tensor  # those that some book has
    weight: Tensor
    words: WordModel
    word_pieces: WordModel
    names: WordModel

    def corrections(self, books: Signals, typical_scores: Tensor, config: SchemeConfig) -> Tensor:
        models = zip((self.words, self.word_pieces, self.names), _counts(books), strict=True)
        by_terms = torch.stack([model.margins(counts)[0] for model, counts in models]).sum(0)
        return _vectors(books, typical_scores, config) @ self.weight + by_terms

    def reindexed(self, positions: Tensor) -> Examples:
        """For another tree, in which the nodes have these `positions`, or -1."""
        kept = positions[self.nodes] >= 0
        models = (
            replace(m, weight=m.weight[:, kept], bias=m.bias[kept]) for m in (self.words, self.word_pieces, self.names)
        )
        return Examples(positions[self.nodes][kept], self.weight[:, kept], *models)


def corrected(scores: Tensor, nodes: Tensor, corrections: Tensor, tree: LabelTree, config: SchemeConfig) -> Tensor:
    """A node that no book has keeps its zero-shot score, less the share that the examples claim for one of its siblings."""
    family = torch.from_numpy(tree.parent + 1)
    claimed = scores.new_zeros(len(scores), len(tree) + 1)
    claimed.scatter_reduce_(1, family[nodes].expand(len(scores), -1), corrections.clamp(max=1), "amax")
    result = scores * (1 - claimed[:, family])
    result[:, nodes] = config.description_share * scores[:, nodes] + corrections
    return result


def fit_examples(
    books: Signals, nodes: Tensor, errors: Tensor, typical_scores: Tensor, config: SchemeConfig
) -> tuple[Examples, Tensor]:
    """`errors` is `[books, nodes]`. Also returns each book's correction by a regression that has not seen that book."""
    vectors, counts, weights = _vectors(books, typical_scores, config), _counts(books), config.examples
    most, fewest = min(_MOST_TERMS, _MOST_WEIGHTS // len(nodes)), (1, 2, 1)
    models = [WordModel.untrained(own, most, least, len(nodes)) for own, least in zip(counts, fewest, strict=True)]
    terms = list(
        zip(
            map(WordModel.tfidf, models, counts, strict=True),
            (weights.words, weights.word_pieces, weights.names),
            strict=True,
        )
    )
    count = -(-len(books) // BLOCK)
    examples, left_out = Examples(nodes, torch.zeros(vectors.shape[1], len(nodes)), *models), torch.zeros_like(errors)
    blocks: list[np.ndarray] = [np.arange(start, len(books), count) for start in range(count)]
    for rows in track(blocks, "Learning from the books", count):
        kernel = vectors[rows] @ vectors[rows].T + config.ridge / count**0.5 * torch.eye(len(rows))
        for features, weight in terms:
            kernel += weight * torch.from_numpy((features[rows] @ features[rows].T).toarray())
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel))
        dual = inverse @ errors[rows] / count
        examples.weight += vectors[rows].T @ dual
        for model, (features, weight) in zip(models, terms, strict=True):
            model.weight += weight * torch.from_numpy(features[rows].T @ dual.numpy())
        # What this block gives its own books by having seen them is taken off again below.
        left_out[rows] = config.ridge / count**0.5 * dual - dual / inverse.diag()[:, None]
    return examples, left_out + examples.corrections(books, typical_scores, config)
