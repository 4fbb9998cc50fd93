"""The experts. Each turns one signal into a logit for every node, and the stackers combine them.

To add a signal, write a subclass with a `name`, and list that name in `ExpertsConfig`.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from imagine.config import Constants
from imagine.features.words import lift
from imagine.model.branches import MULTIMODAL, TEXTUAL, VISUAL
from imagine.model.embedding import Embedding
from imagine.model.targets import Targets
from imagine.taxonomies.tree import LabelTree

EXPERTS: dict[str, type[Expert]] = {}


class Expert(nn.Module):
    """Buffers that `fit` fills are saved in the bundle, whatever their size."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        EXPERTS[cls.name] = cls

    def __init__(self, tree: LabelTree, constants: Constants) -> None:
        super().__init__()
        self.tree, self.constants = tree, constants
        for name in type(self).__annotations__:
            self.register_buffer(name, torch.zeros(0))
        self.register_load_state_dict_pre_hook(_resize_buffers)

    def fit(self, embedding: Embedding, targets: Targets) -> None:
        """Learn from the training books. `targets` is by label column."""

    def forward(self, embedding: Embedding) -> Tensor:
        """`[books, nodes]`, each given its parent; zeros for a book that lacks the signal."""
        raise NotImplementedError

    def by_node(self, columns: Tensor) -> Tensor:
        return columns[:, self.tree.column]


def _resize_buffers(expert: nn.Module, saved: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name, buffer in expert.named_buffers():
        buffer.resize_(saved.get(prefix + name, buffer).shape)


class MultimodalHead(Expert):
    name = "multimodal"
    branch = MULTIMODAL

    def forward(self, embedding: Embedding) -> Tensor:
        return embedding.branch_logits[:, self.branch]


class VisualHead(MultimodalHead):
    name = "visual"
    branch = VISUAL


class TextualHead(MultimodalHead):
    name = "textual"
    branch = TEXTUAL


class Level1Classifier(MultimodalHead):
    """For the category stacker: every branch's category logits are the level-1 classifier's."""

    name = "level1"


class TextHeadOnText(Expert):
    """Its category logits shrink as the text looks like junk, because the gate cannot route round the category."""

    name = "text_head"

    def forward(self, embedding: Embedding) -> Tensor:
        logits = embedding.text_logits * embedding.inputs.text.mask[:, None]
        categories = logits[:, self.tree.categories] * (1 - embedding.junk[:, 1:].sigmoid())
        return torch.cat([categories, logits[:, self.tree.below_categories]], 1)


class TextHeadOnCover(Expert):
    name = "cover_text_head"

    def forward(self, embedding: Embedding) -> Tensor:
        return embedding.cover_text_logits * embedding.inputs.cover_text.mask[:, None]


class WordModelOnText(Expert):
    name = "word_model"

    def forward(self, embedding: Embedding) -> Tensor:
        return self.constants.margin_logit * self.by_node(embedding.inputs.text.margins)


class WordModelOnCover(Expert):
    name = "cover_word_model"

    def forward(self, embedding: Embedding) -> Tensor:
        return self.constants.margin_logit * self.by_node(embedding.inputs.cover_text.margins)


class RareWords(Expert):
    name = "rare_words"

    def forward(self, embedding: Embedding) -> Tensor:
        return self.by_node(embedding.inputs.text.lifts)


class CoverLetters(Expert):
    name = "cover_letters"

    def forward(self, embedding: Embedding) -> Tensor:
        return self.by_node(embedding.inputs.cover_text.lifts)


class AuthorShares(Expert):
    """The share of the authors' training books that have each label."""

    name = "author_shares"

    def forward(self, embedding: Embedding) -> Tensor:
        return self.constants.share_logit * self.by_node(embedding.inputs.any_authors.shares)


class AuthorOdds(Expert):
    """The same in log-odds, against all books. It also speaks against a label that an author of many books never has."""

    name = "author_odds"
    usual: Tensor

    def fit(self, embedding: Embedding, targets: Targets) -> None:
        self.usual = targets.imputed().mean(0).to(self.usual.device)

    def forward(self, embedding: Embedding) -> Tensor:
        authors, prior = embedding.inputs.any_authors, self.constants.author_odds_prior_books
        books = authors.log_books.expm1()
        counts = authors.shares * (books + self.constants.name_prior_books)
        return self.by_node(lift((counts + prior * self.usual) / (books + prior), self.usual))


class SimilarCovers(Expert):
    """The labels of training covers that look like this one. A series, or an author's books, tend to share a design."""

    name = "similar_covers"
    GROUP_SIZE = 3
    MOST_COVERS = 9000  # the clustering's memory grows with their square
    centres: Tensor  # of small groups of similar covers
    sizes: Tensor
    shares: Tensor

    def fit(self, embedding: Embedding, targets: Targets) -> None:
        """Partly labelled books are left out, as their missing labels would count as false."""
        from sklearn.cluster import AgglomerativeClustering

        rows = (embedding.inputs.cover.mask.cpu() & ~targets.partial).nonzero()[: self.MOST_COVERS, 0]
        if groups := len(rows) // self.GROUP_SIZE:
            covers, device = normalize(embedding.cover.cpu()[rows]), self.centres.device
            group = torch.from_numpy(AgglomerativeClustering(groups).fit_predict(covers.numpy()))
            member = (group == torch.arange(groups)[:, None]).float()
            self.centres, self.sizes = normalize(member @ covers).to(device), member.sum(1).to(device)
            self.shares = (normalize(member, p=1) @ targets[rows].imputed()).to(device)

    def forward(self, embedding: Embedding) -> Tensor:
        if not len(self.sizes):
            return torch.zeros_like(embedding.text_logits)
        similarity, prior = normalize(embedding.cover) @ self.centres.T, self.constants.cover_prior_share
        shares = (self.constants.cover_sharpness * similarity + self.sizes.log()).softmax(1) @ self.shares
        usual = self.sizes @ self.shares / self.sizes.sum()
        return self.by_node(lift((shares + prior * usual) / (1 + prior), usual)) * embedding.inputs.cover.mask[:, None]
