"""Training a baseline on the features of its inputs, and choosing its thresholds."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from imagine.batch import prefixed
from imagine.books.book import Book
from imagine.config import Config
from imagine.encoders.devices import best_device
from imagine.errors import InputError
from imagine.evaluation.metrics import summary
from imagine.features.cache import FeatureCache
from imagine.model.decisions import choose_nodes, scores_given_category
from imagine.model.losses import category_loss, genre_loss
from imagine.model.manifest import Manifest, Shape
from imagine.model.targets import Targets
from imagine.progress import track
from imagine.recipes.baseline import Baseline, batches_of, logits_of
from imagine.recipes.dcca import cca_loss
from imagine.recipes.estimators import fit_estimator
from imagine.recipes.input_layers import InputLayer, Tokens
from imagine.recipes.inputs import Features, InputExtractor
from imagine.recipes.network import BaselineNetwork
from imagine.taxonomies.taxonomy import Labels, Taxonomy
from imagine.training.optimisation import linear_schedule, take_step

_THRESHOLDS = np.linspace(0.05, 0.95, 37)
_BATCH, _CCA_BATCH = 64, 512  # a covariance needs many books
_SCALE_SAMPLE = 3000
_MIN_SUPPORT = 3  # validation books, for a label to get a threshold of its own


def fit_baseline(
    extractor: InputExtractor, features: Features, targets: Targets, valid: Sequence[Book], taxonomy: Taxonomy
) -> Baseline:
    baseline, config, tree = extractor.baseline, extractor.config, taxonomy.tree
    features, rows = _usable(features)
    targets, labels = targets[rows], Labels.of(valid, taxonomy)
    valid_features, problems = extractor.read(valid, FeatureCache(), baseline.inputs)
    usable, rows = _usable(valid_features)
    validation = usable, labels[rows]

    torch.manual_seed(config.seed)
    samples: Features = {
        name: [part for part in features[name] if len(part)][:_SCALE_SAMPLE] for name in baseline.inputs
    }
    widths = {name: parts[0].shape[1] for name, parts in samples.items()}
    network = BaselineNetwork(baseline, config, widths, tree)
    for name, layer in network.input_layers.items():
        assert isinstance(layer, InputLayer)
        layer.fit(torch.cat(samples[name]).float())
    _train(network.to(best_device()), features, targets, validation, taxonomy, config)
    if baseline.classifier != "network":
        with torch.no_grad():
            fused = [
                network.eval().fuse(network.project(network.tokens(features, rows))) for rows in batches_of(features)
            ]
        fitted = fit_estimator(baseline.classifier, torch.cat(fused), targets.by_column(tree), config)
        extractor.statistics |= prefixed("estimator", fitted)

    manifest = Manifest(
        books=len(targets), config=extractor.pinned_config(), taxonomy=taxonomy, shape=Shape(inputs=widths)
    )
    model = Baseline(manifest, extractor, network.cpu())
    hits, sizes = _counts(network, *validation, taxonomy)
    best = (hits / sizes.clip(1)).argmax(0)
    for nodes in tree.levels[1:]:
        own = baseline.threshold_per_genre & (hits[0, nodes] >= _MIN_SUPPORT)
        best[nodes] = np.where(own, best[nodes], (hits[:, nodes].sum(1) / sizes[:, nodes].sum(1).clip(1)).argmax())
    network.thresholds = torch.from_numpy(_THRESHOLDS[best]).float()
    figures = {"validation": summary(model.score_features(valid, valid_features, problems), labels)}
    model.manifest = manifest.model_copy(update={"figures": figures})
    return model


def _usable(features: Features) -> tuple[Features, list[int]]:
    """The books that have any of the inputs, and their rows."""
    rows = [row for row, parts in enumerate(zip(*features.values(), strict=True)) if any(map(len, parts))]
    for name, parts in features.items():
        if not any(map(len, parts)):
            raise InputError(f"This recipe reads {name.replace('_', ' ')}, which no book of a table has.")
    return {name: [parts[row] for row in rows] for name, parts in features.items()}, rows


def _loss(network: BaselineNetwork, inputs: list[Tokens], targets: Targets, rarity: Tensor, config: Config) -> Tensor:
    baseline, tree = network.baseline, network.tree
    if baseline.loss == "cca":
        both = inputs[0].mask.any(1) & inputs[1].mask.any(1)
        return cca_loss(*(view.mean()[both] for view in network.project(inputs)))
    logits = network(inputs)
    if baseline.flat:  # the other categories' genres are negatives too
        observed = targets.observed | torch.as_tensor(tree.level == 1, device=logits.device)
        return genre_loss(logits, replace(targets, observed=observed), tree, config.loss).mean()
    if baseline.loss == "asymmetric":
        genres = genre_loss(logits, targets, tree, config.loss)
    else:
        weights, positive = (
            targets.weights(config.loss.partial_weight),
            rarity if baseline.loss == "weighted-bce" else None,
        )
        each = binary_cross_entropy_with_logits(logits, targets.nodes, weights, reduction="none", pos_weight=positive)
        genres = each[:, tree.below_categories].sum(1)
    return (genres + category_loss(logits, targets, tree)).mean()


def _train(
    network: BaselineNetwork,
    features: Features,
    targets: Targets,
    validation: tuple[Features, Labels],
    taxonomy: Taxonomy,
    config: Config,
) -> None:
    """Ends at the epoch with the best validation F1; deep CCA, which sees no labels, at the last."""
    baseline, device, count, tree = network.baseline, network.thresholds.device, len(targets), network.tree
    columns = targets.by_column(tree)
    rarity = (columns.observed.sum(0) / columns.nodes.sum(0).clamp(min=1) - 1).clamp(min=1)[tree.column].to(device)
    size = _CCA_BATCH if baseline.loss == "cca" else min(_BATCH * max(count // 8000, 1), max(count // 16, 8))
    steps, optimizer = (
        max(count // size, 1),
        torch.optim.AdamW(network.parameters(), baseline.learning_rate, weight_decay=0.1, fused=True),
    )
    schedule, best, kept = linear_schedule(optimizer, baseline.epochs * steps), -1.0, network.state_dict()
    for _ in track(range(baseline.epochs), f"Training {config.recipe}", baseline.epochs):
        for rows in torch.randperm(count).tensor_split(steps):
            inputs = network.train().tokens(features, rows.tolist())
            take_step(schedule, _loss(network, inputs, targets[rows].to(device), rarity, config))
        if baseline.loss != "cca":
            hits, sizes = (counts[:, tree.genres].sum(1) for counts in _counts(network, *validation, taxonomy))
            if (f1 := (2 * hits / sizes).max()) >= best:
                best, kept = f1, copy.deepcopy(network.state_dict())
    network.load_state_dict(kept)


def _counts(
    network: BaselineNetwork, features: Features, labels: Labels, taxonomy: Taxonomy
) -> tuple[np.ndarray, np.ndarray]:
    """`[thresholds, nodes]`: the right answers, and the answers plus the true labels."""
    logits, tree = logits_of(network, features), taxonomy.tree
    scores, category = scores_given_category(logits, tree), logits[:, tree.categories].argmax(1)
    chosen = np.stack(
        [choose_nodes(scores, t, category, tree, taxonomy.max_genres) & labels.known for t in _THRESHOLDS]
    )
    return (chosen & labels.true).sum(1), chosen.sum(1) + labels.true.sum(0)
