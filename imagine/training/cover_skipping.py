"""Choosing how sure a text must be for its book's cover to go unread."""

from collections.abc import Sequence

import numpy as np

from imagine.features.encoders import EncodedBooks
from imagine.inference.batch_output import BatchOutput
from imagine.inference.cover_skipping import expected_f1
from imagine.inference.gated_model import GatedModel
from imagine.model.manifest import Manifest

MIN_BOOKS = 200
_MOST_LOST = 0.002  # of the mean F1


def lowest_confidence(confidence: np.ndarray, lost: np.ndarray) -> float:
    """The lowest threshold for which the books above it, skipped together, lose at most `_MOST_LOST` of the mean F1."""
    order = np.argsort(-confidence)
    too_costly = (np.maximum.accumulate(lost[order].cumsum()) > _MOST_LOST * len(lost)) | (confidence[order] == 0)
    return float(confidence[order][too_costly.argmax() if too_costly.any() else -1]) if not too_costly[0] else 1


def with_cover_skipping(model: GatedModel, unseen: Sequence[EncodedBooks]) -> Manifest:
    """The books have a cover and a text. The loss is the one that the model expects, which has less luck in it than the labels."""
    manifest, answer = model.manifest, model.manifest.config.answer
    if sum(len(part.books) for part in unseen) < MIN_BOOKS or "skip_cover_above" in answer.model_fields_set:
        return manifest
    read = BatchOutput.concatenate([model.score_as_given(part) for part in unseen])
    by_text = BatchOutput.concatenate([model.score_as_given(part.without_covers()) for part in unseen])
    lost = expected_f1(read.predicted, read) - expected_f1(by_text.predicted, read)
    answer = answer.model_copy(update={"skip_cover_above": lowest_confidence(by_text.inputs.text_confidence, lost)})
    return manifest.model_copy(update={"config": manifest.config.model_copy(update={"answer": answer})})
