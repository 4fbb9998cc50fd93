"""A model's output for some books, as NumPy arrays."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from imagine.batch import Batch
from imagine.config import AnswerConfig
from imagine.errors import InputError
from imagine.model.branches import BRANCHES, TEXTUAL, VISUAL
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.taxonomies.tree import LabelTree

if TYPE_CHECKING:
    from imagine.inference.prediction import Failure, Prediction


@dataclass
class InputFacts(Batch):
    """What the model found in each book's inputs."""

    has_cover: np.ndarray
    has_text: np.ndarray
    junk: np.ndarray  # [books, 2]: the probability that the cover, and the text, says nothing
    wrong_cover: np.ndarray  # the cover seems to be another book's
    text_confidence: np.ndarray  # the F1 that the model expects of an answer from the text alone
    cover_skipped: np.ndarray  # that was high enough, so the cover has no part in the answer
    known_author: np.ndarray  # the training books have one of the authors
    known_publisher: np.ndarray
    author_on_cover: np.ndarray  # a known author's name was read from the cover
    cover_text: np.ndarray
    cover_corners: np.ndarray  # [books, 4, 2]: where the book is in a photo; zeros where the picture was used whole
    cover_problem: np.ndarray  # why a cover that was given could not be used
    error: np.ndarray  # why the book has no answer

    @classmethod
    def empty(cls, count: int) -> InputFacts:
        flags = ("has_cover", "has_text", "wrong_cover", "known_author", "known_publisher", "author_on_cover")
        return cls(
            junk=np.zeros((count, 2)),
            text_confidence=np.zeros(count),
            cover_skipped=np.zeros(count, bool),
            cover_corners=np.zeros((count, 4, 2)),
            **{name: np.zeros(count, bool) for name in flags},
            **{name: np.full(count, "", object) for name in ("cover_text", "cover_problem", "error")},
        )

    @property
    def informative(self) -> np.ndarray:
        """`[books, 2]`: the cover, and the text, is there and is not junk."""
        return np.stack([self.has_cover, self.has_text], 1) & (self.junk < 0.5)

    @property
    def usable(self) -> np.ndarray:
        """The same, with the benefit of the doubt: a text is left out only if it is surely junk."""
        return np.stack([self.has_cover, self.has_text], 1) & (self.junk < (0.5, 0.9))

    @property
    def failed(self) -> np.ndarray:
        return self.error.astype(bool)


@dataclass
class BatchOutput(Batch):
    taxonomy: Taxonomy
    version: str
    config: AnswerConfig
    ids: np.ndarray
    language: np.ndarray
    audience: np.ndarray  # as given or as stated in the text, or ""
    category_scores: np.ndarray  # [books, categories]
    scores: np.ndarray  # [books, 3, nodes]: each branch's probability of a node, given the node's category
    thresholds: np.ndarray  # [books, 3, nodes]
    chosen: np.ndarray  # [books, 3, nodes]: the category, and the nodes under it that each branch names
    gate: np.ndarray  # [books, 3]
    route: np.ndarray  # the branch that answers
    allowed: np.ndarray  # [books, 3]: the branches whose inputs the book has
    inputs: InputFacts
    by_reading: np.ndarray  # [books, 2, nodes]: the answer without the cover, and with it, where both were computed
    estimated: bool = False  # the scores are not calibrated on books labelled in this taxonomy

    @property
    def tree(self) -> LabelTree:
        return self.taxonomy.tree

    @property
    def category(self) -> np.ndarray:
        return self.category_scores.argmax(1)

    def routed(self, by_branch: np.ndarray) -> np.ndarray:
        """Of `[books, 3, ...]`, each book's row for the branch that answers."""
        return by_branch[np.arange(len(self)), self.route]

    @property
    def predicted(self) -> np.ndarray:
        """`[books, nodes]`: the answer. A book that failed has no node."""
        return self.routed(self.chosen) & ~self.inputs.failed[:, None]

    @property
    def path_scores(self) -> np.ndarray:
        """`[books, nodes]`: the probability that a node's whole path is right."""
        return self.routed(self.scores) * self.category_scores[:, self.tree.category]

    @property
    def uncertain(self) -> np.ndarray:
        """The branch that answers has nothing informative to read, or its answer is weak."""
        cover, text = self.inputs.informative.T
        reads = (cover & (self.route != TEXTUAL)) | (text & (self.route != VISUAL))
        best_genre = (self.routed(self.scores) * self.predicted)[:, self.tree.genres].max(1)
        weak = (self.category_scores.max(1) < self.config.uncertain_category) | (
            best_genre < self.config.uncertain_genre
        )
        return ~reads | weak

    def best_first(self, row: int, branch: int, among: np.ndarray | bool = True) -> list[int]:
        """The nodes that a branch names for a book, or those of them that are `among` the given ones."""
        nodes = np.flatnonzero(self.chosen[row, branch] & among)
        return nodes[np.argsort(-self.scores[row, branch, nodes], kind="stable")].tolist()

    def genres(self, row: int, branch: int) -> list[str]:
        return [self.tree.nodes[node].name for node in self.best_first(row, branch, self.tree.level == 1)]

    def forced(self, branch: str | None) -> BatchOutput:
        """With this branch answering for every book, in place of the gate's choice."""
        if branch and branch not in BRANCHES:
            raise InputError(f"The branch must be one of {', '.join(BRANCHES)}, not {branch!r}.")
        return replace(self, route=np.full(len(self), BRANCHES.index(branch))) if branch else self

    def in_taxonomy(self, taxonomy: Taxonomy) -> BatchOutput:
        """For a later edit of the taxonomy: nodes follow their ids, and one that the model lacks is never chosen."""
        if taxonomy.category_ids != self.taxonomy.category_ids:
            raise InputError(f"The model {self.version} has other categories than these books.")
        own = taxonomy.tree.positions_in(self.tree)
        arrays = {name: getattr(self, name)[..., own] * (own >= 0) for name in ("scores", "chosen", "by_reading")}
        return replace(self, taxonomy=taxonomy, thresholds=self.thresholds[..., own], **arrays)

    def predictions(self, min_score: float | None = None) -> list[Prediction | Failure]:
        from imagine.inference.prediction import predictions

        return predictions(self, min_score)
