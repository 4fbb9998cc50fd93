"""Training a candidate from the store, and judging it against the live model on the held-out books."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from annotation.jobs.runner import MIN_TRAINING_BOOKS
from annotation.jobs.snapshot import Entry, Snapshot
from annotation.labelling.ordering import HELD_OUT_SHARE
from annotation.store import Store
from imagine.errors import InputError
from imagine.evaluation.comparison import compare
from imagine.evaluation.metrics import Truth, label_matrices, label_names
from imagine.features.cache import FeatureCache
from imagine.inference.gated_model import GatedModel, load_gated_model
from imagine.model.bundle import write_bundle
from imagine.model.registry import add_bundle
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.training.retraining import adapt

MIN_HELD_OUT = 30


def adapted(parent: GatedModel, entries: Sequence[Entry], taxonomy: Taxonomy, full: bool = False) -> GatedModel:
    return GatedModel(
        adapt(parent.bundle, [entry.book for entry in entries], [entry.challenged for entry in entries], taxonomy, full)
    )


def retrain(store: Store, full: bool = False) -> dict[str, Any]:
    """Saves the candidate as a version. The result's `better` says whether it should go live."""
    snapshot, parent = Snapshot.take(store), load_gated_model()
    learn = [entry for entry in snapshot.entries if not entry.held_out]
    if len(learn) < MIN_TRAINING_BOOKS:
        raise InputError(
            f"Retraining needs {MIN_TRAINING_BOOKS} labelled books besides the held-out ones; there are {len(learn)}."
        )
    candidate, comparison = adapted(parent, learn, snapshot.taxonomy, full), None
    if held_out := [entry.book for entry in snapshot.entries if entry.held_out]:
        truth = Truth.of(held_out, snapshot.taxonomy)
        (true, before), (_, after) = (
            label_matrices(model.score(held_out, FeatureCache()).in_taxonomy(snapshot.taxonomy), truth)
            for model in (parent, candidate)
        )
        comparison = compare(true, before, after, label_names(snapshot.taxonomy))
    verdict = judge(comparison)
    figures = {"mode": "full" if full else "quick", "comparison": comparison, **verdict}
    bundle = replace(candidate.bundle, manifest=candidate.bundle.manifest.model_copy(update={"figures": figures}))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "bundle")
        write_bundle(bundle, folder)
        snapshot.write(folder)
        version = add_bundle(folder)
    return {"version": version, "parent": parent.version, "books": len(snapshot.entries), **figures}


def judge(comparison: dict[str, Any] | None) -> dict[str, Any]:
    """Better means that the whole 95% interval of the gain lies above zero."""
    books = comparison["books"] if comparison else 0
    needed = MIN_HELD_OUT
    if comparison and books >= MIN_HELD_OUT:
        gain, (low, high) = comparison["gain"], comparison["interval"]
        measured = (
            f"{gain:+.1f} points of micro-F1 on {books:,} held-out books (95% interval {low:+.1f} to {high:+.1f})"
        )
        if low > 0 or gain <= 0:
            return {
                "better": low > 0,
                "more_books": 0,
                "verdict": f"{'Better' if low > 0 else 'Not better'}: {measured}.",
            }
        needed = max(
            math.ceil(books * ((gain - low) / gain) ** 2), books + 1
        )  # an interval narrows with the root of the books
    else:
        measured = f"only {books} labelled book{' is' if books == 1 else 's are'} held out"
    more = math.ceil((needed - books) / HELD_OUT_SHARE)
    return {
        "better": False,
        "more_books": more,
        "verdict": f"Too little evidence: {measured}. About {more:,} more labelled books are needed to tell.",
    }
