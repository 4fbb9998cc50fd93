"""Training a baseline on the features of its inputs, and choosing its thresholds."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from imagine.books.book import Book
from imagine.config import Config
from imagine.encoders.pretrained import best_device
from imagine.errors import InputError
from imagine.evaluation.metrics import Truth, summary
from imagine.features.cache import FeatureCache
from imagine.model.bundle import prefixed
from imagine.model.labels import Labels, given
from imagine.model.losses import asymmetric_loss, genre_loss
from imagine.model.manifest import Manifest, Shape
from imagine.model.network import pick
from imagine.progress import track
from imagine.recipes import estimators
from imagine.recipes.baseline import Baseline, batches_of, logits_of
from imagine.recipes.dcca import cca_loss
from imagine.recipes.network import BaselineNetwork, Logits
from imagine.recipes.readers import Reader, Tokens
from imagine.recipes.sources import Features, Sources
from imagine.taxonomies.taxonomy import Taxonomy

_THRESHOLDS = torch.linspace(0.05, 0.95, 37)
_BATCH, _CCA_BATCH = 64, 512  # a covariance needs many books
_SCALE_SAMPLE = 3000
_MIN_SUPPORT = 3  # validation books, for a label to get a threshold of its own


def fit_baseline(
    sources: Sources, features: Features, labels: Labels, valid: Sequence[Book], taxonomy: Taxonomy
) -> Baseline:
    settings, config = sources.settings, sources.config
    features, labels = _usable(features, labels)
    checked, problems = sources.read(valid, FeatureCache(), settings.inputs)
    validation = _usable(checked, Labels.of(valid, taxonomy))

    torch.manual_seed(config.seed)
    samples: Features = {
        name: [part for part in features[name] if len(part)][:_SCALE_SAMPLE] for name in settings.inputs
    }
    widths = {name: parts[0].shape[1] for name, parts in samples.items()}
    network = BaselineNetwork(settings, config, widths, taxonomy)
    for name, reader in network.readers.items():
        assert isinstance(reader, Reader)
        reader.fit(torch.cat(samples[name]).float())
    _descend(network.to(best_device()), features, labels, validation, taxonomy, config)
    if settings.classifier != "network":
        sources.learned |= prefixed("estimator", _learn_estimator(network, features, labels, config))

    shape = Shape(inputs=widths, genres=tuple(genre.id for genre in taxonomy.genres))
    manifest = Manifest(books=len(labels.category), config=sources.pinned_config(), taxonomy=taxonomy, shape=shape)
    model = Baseline(manifest, sources, network.cpu())
    network.thresholds = _thresholds(
        logits_of(network, validation[0]), validation[1], taxonomy, settings.threshold_per_genre
    )
    figures = {"validation": summary(model.read_features(valid, checked, problems), Truth.of(valid, taxonomy))}
    model.manifest = manifest.model_copy(update={"figures": figures})
    return model


def _usable(features: Features, labels: Labels) -> tuple[Features, Labels]:
    """Without the books that have none of the inputs."""
    rows = [row for row, parts in enumerate(zip(*features.values(), strict=True)) if any(map(len, parts))]
    for name, parts in features.items():
        if not any(map(len, parts)):
            raise InputError(f"This recipe reads {name.replace('_', ' ')}, which no book of a table has.")
    return {name: [parts[row] for row in rows] for name, parts in features.items()}, labels.take(rows)


def _loss(network: BaselineNetwork, inputs: list[Tokens], labels: Labels, rarity: Tensor, config: Config) -> Tensor:
    settings = network.settings
    if settings.loss == "cca":
        both = inputs[0].mask.any(1) & inputs[1].mask.any(1)
        return cca_loss(*(view.mean()[both] for view in network.read(inputs)))
    logits = network(inputs)
    if settings.flat:
        targets = one_hot(labels.category, network.grid[0])[:, :, None] * labels.genres[:, None]
        absent = torch.where(labels.partial, config.loss.partial_weight, 1.0)[:, None, None]
        return asymmetric_loss(logits.genres, targets, absent, config.loss).sum((1, 2)).mean()
    if settings.loss == "asymmetric":
        genres = genre_loss(logits.genres, labels, config.loss)
    else:
        genres = binary_cross_entropy_with_logits(
            given(logits.genres, labels.category),
            labels.genres,
            labels.column_weights(network.grid[0], config.loss.partial_weight)[:, network.grid[0] :],
            reduction="none",
            pos_weight=rarity if settings.loss == "weighted-bce" else None,
        ).sum(1)
    return genres.mean() + cross_entropy(logits.category, labels.category)


def _descend(
    network: BaselineNetwork,
    features: Features,
    labels: Labels,
    validation: tuple[Features, Labels],
    taxonomy: Taxonomy,
    config: Config,
) -> None:
    """Ends at the epoch with the best validation F1; deep CCA, which sees no labels, at the last."""
    settings, device, count = network.settings, network.thresholds.device, len(labels.category)
    rarity = (count / labels.genres.sum(0).clamp(min=1) - 1).clamp(min=1).to(device)
    size = _CCA_BATCH if settings.loss == "cca" else min(_BATCH * max(count // 8000, 1), max(count // 16, 8))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    best, kept = -1.0, network.state_dict()
    for epoch in track(range(settings.epochs), f"Training {config.recipe}", settings.epochs):
        batches = torch.randperm(count).tensor_split(max(count // size, 1))
        for step, rows in enumerate(batches):
            done = (epoch + (step + 0.5) / len(batches)) / settings.epochs
            optimizer.param_groups[0]["lr"] = settings.learning_rate * min(done / 0.05, 1 - done)
            optimizer.zero_grad()
            inputs = network.train().tokens(features, rows.tolist())
            _loss(network, inputs, labels.take(rows).to(device), rarity, config).backward()
            optimizer.step()
        if settings.loss != "cca":
            hits, sizes = _counts(logits_of(network, validation[0]), validation[1], taxonomy)
            if (f1 := float((2 * hits.sum((1, 2)) / sizes.sum((1, 2))).max())) >= best:
                best, kept = f1, copy.deepcopy(network.state_dict())
    network.load_state_dict(kept)


@torch.no_grad()
def _learn_estimator(network: BaselineNetwork, features: Features, labels: Labels, config: Config) -> dict[str, Tensor]:
    network.eval()
    vectors = torch.cat([network.fuse(network.read(network.tokens(features, rows))) for rows in batches_of(features)])
    weights = labels.column_weights(network.grid[0], config.loss.partial_weight)
    return estimators.learn(network.settings.classifier, vectors, labels.columns(network.grid[0]), weights, config)


def _counts(logits: Logits, labels: Labels, taxonomy: Taxonomy) -> tuple[Tensor, Tensor]:
    """`[thresholds, categories, genres]`: the right answers, and the answers plus the true labels."""
    category, categories = logits.category.argmax(1), len(taxonomy.categories)
    scores = given(logits.genres, category).sigmoid()
    said = torch.stack([pick(scores, threshold, taxonomy.max_genres) for threshold in _THRESHOLDS]).float()
    said_in, true_in = (one_hot(chosen, categories).float().T for chosen in (category, labels.category))
    return (said_in * true_in) @ (said * labels.genres), said_in @ said + true_in @ labels.genres


def _thresholds(logits: Logits, labels: Labels, taxonomy: Taxonomy, per_genre: bool) -> Tensor:
    hits, sizes = _counts(logits, labels, taxonomy)
    overall = (hits.sum((1, 2)) / sizes.sum((1, 2))).argmax()
    own = per_genre & (hits[0] >= _MIN_SUPPORT)
    return _THRESHOLDS[torch.where(own, (hits / sizes.clamp(min=1)).argmax(0), overall)]
