"""A prediction as users get it: docs/cli-and-api.md describes its keys."""

from typing import TYPE_CHECKING, NotRequired, TypedDict

import numpy as np

from imagine.errors import InputError
from imagine.model.branches import BRANCHES
from imagine.taxonomies.codes import code_table
from imagine.taxonomies.tree import LabelTree

if TYPE_CHECKING:
    from imagine.inference.batch_output import BatchOutput

WRONG_COVER = "The cover seems to be another book's: its lettering and look do not match the title and blurb."


class Subject(TypedDict):
    path: list[str]
    score: float
    codes: dict[str, str]


class Prediction(TypedDict):
    id: str
    language: str
    category: str
    category_score: float
    genres: list[str]
    scores: dict[str, float]
    subjects: list[Subject]
    confidence: float
    branch: str
    gate: dict[str, float]
    uncertain: bool
    model: str
    warning: NotRequired[str]
    cover_skipped: NotRequired[bool]
    estimated: NotRequired[bool]


class Failure(TypedDict):
    id: str
    error: str


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"The minimum score must be from 0 to 1, not {min_score}.")


def parse_min_score(text: str | None) -> float | None:
    """From a form's field, which may be empty."""
    try:
        return float(text) if text else None
    except ValueError as error:
        raise InputError("The minimum score must be a number from 0 to 1.") from error


def without_parents(nodes: np.ndarray, tree: LabelTree) -> np.ndarray:
    """Of `[books, nodes]` marks, those that have no marked child. A bare category is never kept."""
    kept = nodes & (tree.level > 0)
    rows, marked = np.nonzero(kept)
    kept[rows, tree.parent[marked]] = False
    return kept


def subject_nodes(output: BatchOutput, min_score: float | None = None) -> np.ndarray:
    """`[books, nodes]`: the deepest of the chosen nodes that reach `min_score`."""
    return without_parents(output.predicted & (output.path_scores >= (min_score or 0)), output.tree)


def predictions(output: BatchOutput, min_score: float | None = None) -> list[Prediction | Failure]:
    check_min_score(min_score)
    tree, inputs, codes = output.tree, output.inputs, code_table(output.taxonomy)
    path_scores, scores = (
        values.astype(float).round(4) for values in (output.path_scores, output.routed(output.scores))
    )
    leaves, subjects, uncertain = subject_nodes(output), subject_nodes(output, min_score), output.uncertain.tolist()
    # `category`, `genres` and `scores` are the first two levels that have names, or else the only one.
    top_level = int(not output.taxonomy.has_categories and len(tree.levels) > 2)
    answers: list[Prediction | Failure] = []
    for row, route in enumerate(output.route.tolist()):
        if inputs.error[row]:
            answers.append(Failure(id=output.ids[row], error=inputs.error[row]))
            continue
        main = output.best_first(row, route, leaves[row])[:1] or [output.category[row]]
        top, nodes = tree.ancestry(main[0])[top_level], output.best_first(row, route, subjects[row])
        audience = output.audience[row] or codes.audience_of(scores[row] * output.chosen[row, route])
        genres = tree.children[top]
        genre_scores = (scores[row, genres] / max(scores[row, top], 1e-4)).round(4)
        answer = Prediction(
            id=output.ids[row],
            language=output.language[row],
            category=tree.nodes[top].name,
            category_score=float(path_scores[row, top]),
            genres=[tree.nodes[node].name for node in output.best_first(row, route, tree.parent == top)],
            scores={tree.nodes[node].name: score for node, score in zip(genres, genre_scores.tolist(), strict=True)},
            subjects=[
                Subject(path=tree.nodes[node].path, score=float(path_scores[row, node]), codes=own)
                for node, own in zip(nodes, codes.assign(nodes, audience), strict=True)
            ],
            confidence=float(path_scores[row, nodes[0]]) if nodes else 0.0,
            branch=BRANCHES[route],
            gate={name: round(share, 4) for name, share in zip(BRANCHES, output.gate[row].tolist(), strict=True)},
            uncertain=uncertain[row],
            model=output.version,
        )
        if warning := inputs.cover_problem[row] or WRONG_COVER * bool(inputs.wrong_cover[row]):
            answer["warning"] = warning
        if inputs.cover_skipped[row]:
            answer["cover_skipped"] = True
        if output.estimated:
            answer["estimated"] = True
        answers.append(answer)
    return answers
