"""The agreement of a set of votes, in the shape that `imagine agreement --json` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from annotation.agreement.alpha import Resampler, SetAgreement, category_alpha, nominal_alpha
from annotation.agreement.distance import Distance
from annotation.agreement.kappa import fleiss_kappa, kappas
from annotation.consensus.votes import Votes
from annotation.projects.labels import KEY_SEPARATOR
from imagine.taxonomies.tree import PATH_SEPARATOR

MAX_SUBGENRES = 200  # that get a figure of their own


def plain_name(key: str) -> str:
    return key.strip().replace(KEY_SEPARATOR, PATH_SEPARATOR)


def measure(
    votes: Votes, distance: Distance = "hierarchy", names: Sequence[str] | None = None, sets: SetAgreement | None = None
) -> dict[str, Any]:
    """`summarise`, and the figures of each label."""
    names = names or [plain_name(key) for key in votes.labels]
    return summarise(votes, distance, sets) | {"per_label": {names[label]: own for label, own in _per_label(votes)}}


def summarise(votes: Votes, distance: Distance = "hierarchy", sets: SetAgreement | None = None) -> dict[str, Any]:
    """Agreement on whole answers, and down to each level of the tree.

    With one label to a vote and no categories, either distance makes the overall alpha the nominal one.
    """
    flat, depth = len(votes.categories) == 1, votes.label_depth.max(initial=1)
    overall = _on_whole_answers(sets or SetAgreement(votes, distance))
    level1 = None if flat else asdict(category_alpha(votes)) | kappas(votes, votes.category)
    levels = [level1 | {"name": "category"}] if level1 else []
    for level in range(1, depth + 1):
        own = overall if depth == 1 else _on_whole_answers(SetAgreement(_reaching(votes, level), distance))
        levels.append(own | {"name": {1: "genres", 2: "sub-genres"}.get(level, f"level {len(levels) + 1}")})
    return overall | {
        "distance": "nominal" if flat and votes.single_label else "masi" if flat else distance,
        "answers": len(votes),
        "people": len(votes.annotators),
        "level1": level1,
        "levels": levels,
    }


def _on_whole_answers(sets: SetAgreement) -> dict[str, Any]:
    return asdict(sets.alpha()) | kappas(sets.votes, sets.votes.choice)


def _reaching(votes: Votes, depth: int) -> Votes:
    """The answers cut off below this depth, on the books where at least one reaches it."""
    reached = votes.label_counts @ (votes.label_depth == depth) > 0
    return votes.where(reached[votes.item]).down_to(depth)


def _per_label(votes: Votes) -> Iterator[tuple[int, dict[str, Any]]]:
    """Every genre, and the most used sub-genres."""
    shared = votes.per_item >= 2
    counts, answers, resampler = (
        votes.label_counts[shared].tocsc(),
        votes.per_item[shared],
        Resampler(int(shared.sum())),
    )
    uses = counts.sum(0) * (votes.label_depth > 1)
    most_used = np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), MAX_SUBGENRES)]
    for label in [*np.flatnonzero(votes.label_depth == 1).tolist(), *sorted(most_used.tolist())]:
        yes = counts[:, [label]].toarray()[:, 0]
        both = np.stack([answers - yes, yes], 1)
        own = {"fleiss_kappa": fleiss_kappa(both), "subgenre": bool(votes.label_depth[label] > 1)}
        yield label, asdict(nominal_alpha(both, resampler, prevalent=1)) | own
