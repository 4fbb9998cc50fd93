"""Training a candidate from the store, and judging it against the live model on the held-out books."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from annotation.jobs.project_model import project_model
from annotation.jobs.runner import MIN_TRAINING_BOOKS
from annotation.jobs.scheme_report import learning_curve
from annotation.jobs.snapshot import Snapshot, StoredBook
from annotation.labelling.ordering import HELD_OUT_SHARE
from annotation.projects.project import Project
from imagine.errors import InputError
from imagine.evaluation.comparison import compare
from imagine.features.cache import FeatureCache
from imagine.inference.gated_model import GatedModel
from imagine.model.bundle import write_bundle
from imagine.model.registry import add_bundle
from imagine.own_scheme.bundle import write_scheme_model
from imagine.own_scheme.model import OwnSchemeModel
from imagine.own_scheme.training import train_on_books
from imagine.taxonomies.taxonomy import Labels, Taxonomy
from imagine.training.retraining import retrain_bundle

MIN_HELD_OUT = 30
_MOST_GROWTH = 25  # a gain that needs over this many times the books to show is too small to wait for


def retrained(parent: GatedModel, entries: Sequence[StoredBook], taxonomy: Taxonomy, full: bool = False) -> GatedModel:
    books, flags = [entry.book for entry in entries], [entry.flagged_uninformative for entry in entries]
    if isinstance(parent, OwnSchemeModel):
        return train_on_books(parent, books, fine_tune=full)
    return GatedModel(retrain_bundle(parent.bundle, books, flags, taxonomy, full))


def retrain(project: Project, full: bool = False) -> dict[str, Any]:
    """Saves the candidate as a version. The result's `better` says whether it should go live."""
    snapshot, parent = Snapshot.take(project), project_model(project)
    learn = [entry for entry in snapshot.entries if not entry.held_out]
    if len(learn) < MIN_TRAINING_BOOKS:
        raise InputError(
            f"Retraining needs {MIN_TRAINING_BOOKS} labelled books besides the held-out ones; there are {len(learn)}."
        )
    candidate, comparison = retrained(parent, learn, snapshot.taxonomy, full), None
    if held_out := [entry.book for entry in snapshot.entries if entry.held_out]:
        before, after = (
            model.score(held_out, FeatureCache()).in_taxonomy(snapshot.taxonomy) for model in (parent, candidate)
        )
        comparison = compare(Labels.of(held_out, snapshot.taxonomy), before, after, all_levels=True)
    verdict = judge(comparison)
    figures = {"mode": "full" if full else "quick", "comparison": comparison, **verdict}
    if held_out and isinstance(candidate, OwnSchemeModel):
        figures["curve"] = learning_curve(candidate, [entry.book for entry in learn], held_out)
    candidate.manifest = candidate.manifest.model_copy(update={"figures": figures, "parent": parent.version})
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "bundle")
        if isinstance(candidate, OwnSchemeModel):
            write_scheme_model(candidate, folder)
        else:
            write_bundle(replace(candidate.bundle, manifest=candidate.manifest), folder)
        snapshot.write(folder)
        version = add_bundle(folder, project.models_folder)
    return {"version": version, "parent": parent.version, "books": len(snapshot.entries), **figures}


def judge(comparison: dict[str, Any] | None) -> dict[str, Any]:
    """Better means that the whole 95% interval of the gain lies above zero."""

    def verdict(text: str, better: bool = False, held_out_needed: float = 0) -> dict[str, Any]:
        more = math.ceil(round(held_out_needed / HELD_OUT_SHARE / 10, 6)) * 10
        text += f" About {more:,} more labelled books are needed to tell." if more else ""
        return {"better": better, "more_books": more, "verdict": text}

    books = comparison["books"] if comparison else 0
    if not comparison or books < MIN_HELD_OUT:
        held_out = f"only {books} labelled book{' is' if books == 1 else 's are'} held out"
        return verdict(f"Too little evidence: {held_out}.", held_out_needed=MIN_HELD_OUT - books)
    gain, (low, high) = comparison["gain"], comparison["interval"]
    measured = f"{gain:+.1f} points of micro-F1 on {books:,} held-out books (95% interval {low:+.1f} to {high:+.1f})"
    if low > 0 or gain <= 0:
        return verdict(f"{'Better' if low > 0 else 'Not better'}: {measured}.", better=low > 0)
    # An interval narrows with the root of the books. One that starts at zero rests on a few changed answers, and needs twice as many.
    growth = max(((high - low) / 2 / gain) ** 2, 2)
    if growth > _MOST_GROWTH:
        return verdict(f"No clear difference: {measured}. The gain is too small to tell from chance.")
    return verdict(f"Too little evidence: {measured}.", held_out_needed=books * (growth - 1))
