"""scikit-learn's classifiers on fused vectors. A bundle holds no pickle, so one that is not linear is refitted on loading."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from torch import Tensor

from imagine.config import Config
from imagine.model.bundle import Tensors
from imagine.model.targets import Targets
from imagine.training.word_statistics import fit_svms

_NEIGHBOURS, _TREES = 30, 60


def fit_estimator(kind: str, vectors: Tensor, targets: Targets, config: Config) -> Tensors:
    """What `estimator` needs. `targets` is by label column."""
    vectors = _unit(vectors)
    if kind == "svm":
        return dict(zip(("weight", "bias"), fit_svms(vectors.numpy(), targets, config), strict=True))
    return {"vectors": vectors.half().float(), "targets": targets.nodes.bool()}  # as a bundle stores them


def estimator(kind: str, learned: Tensors, seed: int) -> Callable[[Tensor], Tensor]:
    """From vectors to a logit for each column of the targets."""
    if kind == "svm":
        return lambda vectors: 2 * (_unit(vectors) @ learned["weight"] + learned["bias"])
    model = (
        KNeighborsClassifier(min(_NEIGHBOURS, len(learned["vectors"]) // 4 + 1))
        if kind == "knn"
        else RandomForestClassifier(_TREES, min_samples_leaf=3, n_jobs=torch.get_num_threads(), random_state=seed)
    ).fit(learned["vectors"].numpy(), learned["targets"].numpy())

    def logits(vectors: Tensor) -> Tensor:
        votes = zip(model.predict_proba(_unit(vectors).numpy()), model.classes_, strict=True)
        return torch.from_numpy(np.stack([shares @ classes for shares, classes in votes], 1)).float().logit(1e-4)

    return logits


def _unit(vectors: Tensor) -> Tensor:
    return torch.nn.functional.normalize(vectors.cpu(), dim=1)
