"""A loaded baseline. It has one path, so its answer stands for all three branches."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch

from imagine.books.book import Book
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput
from imagine.inference.classifier import Classifier
from imagine.model.bundle import (
    HEADS,
    TEXT,
    prefixed,
    read_weights,
    restore,
    section,
    tuned_encoders,
    tuned_layers,
    write_weights,
)
from imagine.model.gate import allowed_branches
from imagine.model.labels import given
from imagine.model.manifest import Manifest
from imagine.model.network import pick
from imagine.model.registry import verified
from imagine.recipes.estimators import estimator
from imagine.recipes.network import BaselineNetwork, Logits
from imagine.recipes.sources import FROM_COVER, Features, Sources

_BATCH = 256


class Baseline(Classifier):
    def __init__(self, manifest: Manifest, sources: Sources, network: BaselineNetwork) -> None:
        super().__init__(manifest)
        self.sources, self.network = sources, network.eval()
        if learned := section("estimator", sources.learned):
            network.estimate = estimator(network.settings.classifier, learned, manifest.config.seed)

    def _read(self, books: Sequence[Book], cache: FeatureCache | None) -> BatchOutput:
        return self.read_features(books, *self.sources.read(books, cache, self.network.settings.inputs))

    def read_features(self, books: Sequence[Book], features: Features, problems: Sequence[str]) -> BatchOutput:
        logits, count = logits_of(self.network, features), len(books)
        category = logits.category.argmax(1)
        scores, thresholds = given(logits.genres, category).sigmoid(), self.network.thresholds.cpu()[category]
        has_cover, has_text = _has(features, FROM_COVER), _has(features, features.keys() - FROM_COVER - {"names"})
        empty, allowed = ~_has(features, features), allowed_branches(has_cover, has_text)
        route, inputs = allowed.byte().argmax(1).numpy(), " or ".join(features).replace("_", " ")
        lacking = f"The {self.manifest.config.recipe} model needs {inputs}, and found none."
        problems = [
            problem or (lacking if none else "") for problem, none in zip(problems, empty.tolist(), strict=True)
        ]
        return BatchOutput(
            taxonomy=self.taxonomy,
            version=self.version,
            ids=np.array([book.id for book in books], dtype=object),
            category_scores=logits.category.softmax(1).numpy(),
            scores=_for_each_branch(scores),
            chosen=_for_each_branch(pick(scores, thresholds, self.taxonomy.max_genres)),
            thresholds=_for_each_branch(thresholds),
            gate=np.eye(3)[route],
            route=route,
            allowed=allowed.numpy(),
            junk=np.zeros((count, 2)),
            known=np.zeros((count, 3), bool),
            cover_text=np.full(count, "", dtype=object),
            cover_problem=np.array(problems, dtype=object),
            has_text=has_text.numpy(),
            empty=empty.numpy(),
        )


def _has(features: Features, inputs: Collection[str]) -> torch.Tensor:
    """Whether each book has any of these inputs."""
    counted = [[name in inputs and len(part) > 0 for part in parts] for name, parts in features.items()]
    return torch.tensor(counted).any(0)


def _for_each_branch(values: torch.Tensor) -> np.ndarray:
    return values[:, None].repeat(1, 3, 1).numpy()


def batches_of(features: Features) -> list[range]:
    count = len(next(iter(features.values())))
    return [range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH)]


@torch.no_grad()
def logits_of(network: BaselineNetwork, features: Features) -> Logits:
    parts = [network.eval()(network.tokens(features, rows)) for rows in batches_of(features)]
    return Logits(*(torch.cat(field).cpu() for field in zip(*parts, strict=True)))


def write_baseline(model: Baseline, folder: Path) -> Manifest:
    heads = prefixed("network", model.network.state_dict()) | prefixed("learned", model.sources.learned)
    return write_weights(model.manifest, {TEXT: tuned_layers(model.sources.encoders), HEADS: heads}, folder)


def read_baseline(folder: Path) -> Baseline:
    manifest = verified(folder)
    config, heads = manifest.config, read_weights(folder / HEADS)
    assert config.baseline
    network = BaselineNetwork(config.baseline, config, manifest.shape.inputs, manifest.taxonomy)
    restore(network, section("network", heads), folder)
    sources = Sources(config.baseline, tuned_encoders(folder, manifest), section("learned", heads))
    return Baseline(manifest, sources, network)
