"""Training any recipe: the gated model, or a baseline."""

from dataclasses import replace
from pathlib import Path

from imagine.config import Config
from imagine.features.encoders import Encoders
from imagine.model.bundle import require_free
from imagine.model.manifest import Manifest
from imagine.recipes.baseline import write_baseline
from imagine.recipes.fitting import fit_baseline
from imagine.recipes.input_statistics import fit_input_statistics
from imagine.recipes.inputs import BY_TEXT_ENCODER, InputExtractor
from imagine.training.corpus import Split
from imagine.training.fine_tuning import processes
from imagine.training.text_stage import train_text_encoder
from imagine.training.train import train


def train_recipe(split: Split, config: Config, out: Path) -> Manifest | None:
    """As `imagine.training.train.train`, which it calls unless the config is a baseline's."""
    if not (baseline := config.baseline):
        return train(split, config, out)
    require_free(out)
    is_main, split, encoders = processes().is_main_process, split.limited(config.data), Encoders(config)
    (books, targets), tree, vectors = split.training_set(), split.taxonomy.tree, {}
    if config.tuning.epochs and BY_TEXT_ENCODER.intersection(baseline.inputs):
        read = [replace(book, blurb="") for book in books] if "title_tokens" in baseline.inputs else books
        vectors = train_text_encoder(encoders, read, targets, tree).vectors
    if not is_main:
        return None
    features = fit_input_statistics(extractor := InputExtractor(baseline, encoders, {}), books, targets, tree, vectors)
    return write_baseline(fit_baseline(extractor, features, targets, split.valid, split.taxonomy), out)
