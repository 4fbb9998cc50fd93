"""A loaded baseline. It has one path, so its answer stands for all three branches."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch

from imagine.batch import prefixed, section
from imagine.books.book import Book
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput, InputFacts
from imagine.inference.classifier import Classifier
from imagine.inference.cover_skipping import ReadCover
from imagine.model.bundle import HEADS, TEXT, read_weights, restore, tuned_encoders, write_weights
from imagine.model.gates import allowed_branches
from imagine.model.manifest import Manifest
from imagine.model.registry import verified
from imagine.recipes.estimators import estimator
from imagine.recipes.inputs import FROM_COVER, Features, InputExtractor
from imagine.recipes.network import BaselineNetwork

_BATCH = 256


class Baseline(Classifier):
    def __init__(self, manifest: Manifest, extractor: InputExtractor, network: BaselineNetwork) -> None:
        super().__init__(manifest)
        self.extractor, self.network = extractor, network.eval()
        if fitted := section("estimator", extractor.statistics):
            network.estimate = estimator(network.baseline.classifier, fitted, manifest.config.seed)

    def _score(self, books: Sequence[Book], cache: FeatureCache | None, covers: ReadCover) -> BatchOutput:
        return self.score_features(books, *self.extractor.read(books, cache, self.network.baseline.inputs))

    def score_features(self, books: Sequence[Book], features: Features, problems: Sequence[str]) -> BatchOutput:
        has_cover, has_text = _has(features, FROM_COVER), _has(features, features.keys() - FROM_COVER - {"names"})
        inputs = InputFacts.empty(len(books))
        inputs.has_cover, inputs.has_text, inputs.cover_problem[:] = has_cover.numpy(), has_text.numpy(), problems
        lacking = (
            f"The {self.manifest.config.recipe} model needs {' or '.join(features).replace('_', ' ')}, and found none."
        )
        for row in np.flatnonzero(~_has(features, features)).tolist():
            inputs.error[row] = problems[row] or lacking
        logits, allowed = (
            logits_of(self.network, features)[:, None].repeat(3, 1),
            allowed_branches(has_cover, has_text).numpy(),
        )
        return self._output(
            books, inputs, logits, self.network.thresholds.cpu().numpy(), np.eye(3)[allowed.argmax(1)], allowed
        )


def _has(features: Features, inputs: Collection[str]) -> torch.Tensor:
    """Whether each book has any of these inputs."""
    counted = [[name in inputs and len(part) > 0 for part in parts] for name, parts in features.items()]
    return torch.tensor(counted).any(0)


def batches_of(features: Features) -> list[range]:
    count = len(next(iter(features.values())))
    return [range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH)]


@torch.no_grad()
def logits_of(network: BaselineNetwork, features: Features) -> np.ndarray:
    return torch.cat([network.eval()(network.tokens(features, rows)) for rows in batches_of(features)]).cpu().numpy()


def write_baseline(model: Baseline, folder: Path) -> Manifest:
    heads = prefixed("network", model.network.state_dict()) | prefixed("learned", model.extractor.statistics)
    return write_weights(model.manifest, {TEXT: model.extractor.encoders.tuned_weights, HEADS: heads}, folder)


def read_baseline(folder: Path) -> Baseline:
    manifest = verified(folder)
    config, tensors = manifest.config, read_weights(folder, manifest)
    assert config.baseline
    network = BaselineNetwork(config.baseline, config, manifest.shape.inputs, manifest.taxonomy.tree)
    restore(network, section("network", tensors), manifest)
    extractor = InputExtractor(config.baseline, tuned_encoders(manifest, tensors), section("learned", tensors))
    return Baseline(manifest, extractor, network)
