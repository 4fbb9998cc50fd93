"""All that a model makes of some books, as plain arrays, and the prediction that each row amounts to."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NotRequired, TypedDict

import numpy as np

from imagine.books.book import NOTHING_TO_READ
from imagine.errors import InputError
from imagine.model.branches import BRANCHES, TEXTUAL, VISUAL
from imagine.taxonomies.taxonomy import Taxonomy

_UNSURE_CATEGORY, _UNSURE_GENRE = 0.6, 0.35


class Prediction(TypedDict):
    id: str
    category: str
    category_score: float
    genres: list[str]
    scores: dict[str, float]
    branch: str
    gate: dict[str, float]
    uncertain: bool
    model: str
    warning: NotRequired[str]


class Failure(TypedDict):
    id: str
    error: str


def branch_index(name: str) -> int:
    if name not in BRANCHES:
        raise InputError(f"The branch must be one of {', '.join(BRANCHES)}, not {name!r}.")
    return BRANCHES.index(name)


@dataclass(frozen=True)
class BatchOutput:
    """Every array has a row for each book. Genre scores are given the predicted category."""

    taxonomy: Taxonomy
    version: str
    ids: np.ndarray
    category_scores: np.ndarray  # [books, categories]
    scores: np.ndarray  # [books, 3, genres]
    chosen: np.ndarray  # [books, 3, genres]
    thresholds: np.ndarray  # [books, 3, genres]
    gate: np.ndarray  # [books, 3]
    route: np.ndarray  # the branch that answers
    allowed: np.ndarray  # [books, 3]
    junk: np.ndarray  # [books, 2] the probability that the cover, or the text, says nothing
    known: np.ndarray  # [books, 3] the graph has an author, the publisher, an author read from the cover
    cover_text: np.ndarray
    cover_problem: np.ndarray
    has_text: np.ndarray
    empty: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def _arrays(self) -> list[str]:
        return [field.name for field in fields(self) if isinstance(getattr(self, field.name), np.ndarray)]

    def take(self, rows: np.ndarray | list[int]) -> "BatchOutput":
        return replace(self, **{name: getattr(self, name)[rows] for name in self._arrays()})

    @staticmethod
    def join(parts: Sequence["BatchOutput"]) -> "BatchOutput":
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays()}
        return replace(parts[0], **joined)  # type: ignore[arg-type]

    def forced(self, branch: str | None) -> "BatchOutput":
        return replace(self, route=np.full(len(self), branch_index(branch))) if branch else self

    def in_taxonomy(self, taxonomy: Taxonomy) -> "BatchOutput":
        """For a later edit of the taxonomy: genres follow their ids, and one that the model lacks is never chosen."""
        if taxonomy.category_ids != self.taxonomy.category_ids:
            raise InputError(f"The model {self.version} has other categories than these books.")
        own = [genre.id for genre in self.taxonomy.genres]
        columns = [own.index(genre.id) if genre.id in own else -1 for genre in taxonomy.genres]
        possible = np.array(taxonomy.allowed)[self.category][:, None] & (np.array(columns) >= 0)
        scores, chosen = self.scores[..., columns] * possible, self.chosen[..., columns] & possible
        return replace(self, taxonomy=taxonomy, scores=scores, chosen=chosen, thresholds=self.thresholds[..., columns])

    @property
    def category(self) -> np.ndarray:
        return self.category_scores.argmax(1)

    @property
    def has_cover(self) -> np.ndarray:
        return self.allowed[:, VISUAL]

    def routed(self, by_branch: np.ndarray) -> np.ndarray:
        """Of `[books, 3, ...]`, each book's row for the branch that answers."""
        return by_branch[np.arange(len(self)), self.route]

    @property
    def informative(self) -> np.ndarray:
        """`[books, 2]`: the cover, and the text, is there and is not junk."""
        return np.stack([self.has_cover, self.has_text], 1) & (self.junk < 0.5)

    @property
    def uncertain(self) -> np.ndarray:
        """The branch that answers has nothing informative to read, or its answer is weak."""
        cover, text = self.informative.T
        reads = (cover & (self.route != TEXTUAL)) | (text & (self.route != VISUAL))
        return (
            ~reads
            | (self.category_scores.max(1) < _UNSURE_CATEGORY)
            | (self.routed(self.scores).max(1) < _UNSURE_GENRE)
        )

    def genres(self, row: int, branch: int) -> list[str]:
        """A branch's answer, best first."""
        order = np.argsort(-self.scores[row, branch], kind="stable")
        return [self.taxonomy.genres[column].name for column in order if self.chosen[row, branch, column]]

    def predictions(self) -> list[Prediction | Failure]:
        taxonomy, categories, uncertain = self.taxonomy, self.category.tolist(), self.uncertain.tolist()
        answers: list[Prediction | Failure] = []
        for row, (category, route) in enumerate(zip(categories, self.route.tolist(), strict=True)):
            if self.empty[row]:
                answers.append(Failure(id=self.ids[row], error=self.cover_problem[row] or NOTHING_TO_READ))
                continue
            scores = zip(taxonomy.genres, self.scores[row, route].tolist(), taxonomy.allowed[category], strict=True)
            answer = Prediction(
                id=self.ids[row],
                category=taxonomy.category_ids[category],
                category_score=round(float(self.category_scores[row, category]), 4),
                genres=self.genres(row, route),
                scores={genre.name: round(score, 4) for genre, score, allowed in scores if allowed},
                branch=BRANCHES[route],
                gate={name: round(share, 4) for name, share in zip(BRANCHES, self.gate[row].tolist(), strict=True)},
                uncertain=uncertain[row],
                model=self.version,
            )
            if self.cover_problem[row]:
                answer["warning"] = self.cover_problem[row]
            answers.append(answer)
        return answers
