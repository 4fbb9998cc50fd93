"""The agreement of a set of votes, in the shape that `imagine agreement --json` prints."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from annotation.agreement.alpha import SetAgreement, category_alpha, label_alphas
from annotation.agreement.distance import Distance
from annotation.consensus.votes import Votes


def measure(
    votes: Votes, distance: Distance = "hierarchy", names: Sequence[str] | None = None, sets: SetAgreement | None = None
) -> dict[str, Any]:
    """With one label to a vote and no categories, either distance makes the overall alpha the nominal one."""
    flat = len(votes.categories) == 1
    return asdict((sets or SetAgreement(votes, distance)).alpha()) | {
        "distance": "nominal" if flat and votes.single_label else "masi" if flat else distance,
        "answers": len(votes),
        "level1": None if flat else asdict(category_alpha(votes)),
        "per_label": dict(zip(names or votes.labels, map(asdict, label_alphas(votes)), strict=True)),
    }
