"""The gate's first step: whether a book's text is sure enough that its cover need not be read."""

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import TEXTUAL


class ReadCover(Enum):
    IF_NEEDED = auto()
    TO_SHOW = auto()  # the same answers, but a cover that they do not need is read for the other branches and its check
    ALWAYS = auto()  # every cover counts in its book's answer


def expected_f1(chosen: np.ndarray, scored: BatchOutput) -> np.ndarray:
    """Each book's F1 for the `chosen` genres, if the scores of `scored` are true probabilities."""
    scores, chosen = scored.path_scores[:, scored.tree.genres], chosen[:, scored.tree.genres]
    return 2 * (scores * chosen).sum(1) / np.maximum(scores.sum(1) + chosen.sum(1), 1e-6)


def text_confidence(by_text: BatchOutput) -> np.ndarray:
    """Of answers that were given without covers. It is 0 for a missing or junk text."""
    return expected_f1(by_text.predicted, by_text) * ~by_text.uncertain


def with_text_answers(read: BatchOutput, by_text: BatchOutput, skipped: np.ndarray) -> BatchOutput:
    """The output for books whose covers were all `read`, with the `skipped` ones answered by their text."""

    def choose(name: str, branch: int | None = None) -> np.ndarray:
        values, where = getattr(read, name).copy(), (skipped,) if branch is None else (skipped, branch)
        values[where] = getattr(by_text, name)[where]
        return values

    return replace(
        read,
        category_scores=choose("category_scores"),
        scores=choose("scores", TEXTUAL),
        chosen=choose("chosen", TEXTUAL),
        gate=choose("gate"),
        route=choose("route"),
        inputs=replace(read.inputs, text_confidence=by_text.inputs.text_confidence, cover_skipped=skipped),
        by_reading=np.stack([by_text.predicted, read.predicted], 1),
    )
