"""Retraining from a team's labels, without the original corpus and without forgetting it.

Labels that contradict the model in a regular way ("here every thriller is also Travel") are first learned as
house rules. Then the classifiers take small steps on the team's books, while synthetic books from the bundle's
memory hold them to their earlier answers.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from imagine.batch import prefixed, section
from imagine.books.book import Book
from imagine.config import TuningConfig
from imagine.encoders.text import TextEncoder
from imagine.errors import InputError
from imagine.features.cache import FeatureCache
from imagine.features.encoders import Encoders
from imagine.features.inputs import Inputs
from imagine.features.names import NameTable
from imagine.features.photos import with_photos_cropped
from imagine.model.branches import MULTIMODAL
from imagine.model.bundle import Bundle
from imagine.model.manifest import Manifest
from imagine.model.network import Network, NetworkOutput
from imagine.model.targets import Targets
from imagine.progress import track
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.taxonomies.tree import LabelTree
from imagine.training.augmentation import AugmentedBatch, augment
from imagine.training.corpus import folds_of
from imagine.training.dataset import EncodedDataset, FeatureDataset
from imagine.training.gate import fit_gate
from imagine.training.graph import fit_graph
from imagine.training.house_rules import learn_house_rules, taught_nodes
from imagine.training.memory import stored_junk, synthetic_books
from imagine.training.optimisation import linear_schedule, take_step
from imagine.training.text_stage import tune_text

_CORPUS_WORTH = 4000  # team books at which they weigh as much as the memory of a large corpus
_SYNTHETIC_BOOKS, _GATE_BOOKS = 6000, 600
_BATCH, _RATE, _EPOCHS, _MIN_STEPS, _MAX_STEPS = 192, 3e-4, 4, 40, 120
_FULL = TuningConfig(epochs=2, learning_rate=3e-5, head_learning_rate=0)


def retrain_bundle(
    parent: Bundle,
    books: Sequence[Book],
    flagged_uninformative: Sequence[tuple[bool, bool]],
    taxonomy: Taxonomy,
    full: bool = False,
) -> Bundle:
    """The flags are for each book's cover and text. `full` fine-tunes the text encoder too.

    If `taxonomy` has no sub-genres, the model keeps its own.
    """
    old = parent.manifest
    if taxonomy.category_ids != old.taxonomy.category_ids:
        raise InputError(
            "The store's categories are not the model's. Export the labels and use `imagine train` with your taxonomy."
        )
    config, taxonomy, trained = old.config, taxonomy.with_subgenres_of(old.taxonomy), old.trained_tree
    kept = {"trained_taxonomy": old.trained_taxonomy or old.taxonomy, "config": config, "shape": old.shape}
    manifest = Manifest(parent=old.version, books=len(books), taxonomy=taxonomy, **kept)  # type: ignore[arg-type]
    torch.manual_seed(config.seed)
    network, encoders = _with_new_taxonomy(parent.network, manifest), parent.encoders
    targets, flags = Targets.of(books, taxonomy), torch.tensor(flagged_uninformative, dtype=torch.bool)
    as_trained = targets.reindexed(torch.from_numpy(trained.positions_in(taxonomy.tree)))
    if not old.shape.cover:
        books = [replace(book, cover=None) for book in books]
    if full:
        encoders = Encoders(config, TextEncoder(config.text, encoders.tuned_weights, encoders.text.identity))
        all_partial = torch.ones(len(books), dtype=torch.bool)
        tune_text(encoders, network.text_head, books, replace(as_trained, partial=all_partial), flags[:, 1], _FULL)

    # The graph restarts from the corpus's names each time, or the team's books would be counted again and again.
    corpus_names = NameTable.from_arrays(section("names", parent.memory) or parent.names.arrays())
    fold, anchors = folds_of(books, config.folds), section("anchors", parent.memory)
    graph = fit_graph(books, as_trained.by_column(trained), trained, fold, config, corpus_names, anchors)
    builders = [replace(parent.input_builder, names=names) for names in graph.folds]
    dataset = EncodedDataset.of(books, targets, encoders)
    if config.answer.crop_photos:
        dataset.encoded = with_photos_cropped(dataset.encoded, encoders, FeatureCache())
    team = replace(dataset.features(builders, fold), flagged_uninformative=flags)

    junk, synthetic = stored_junk(parent.memory), synthetic_books(parent.memory, _SYNTHETIC_BOOKS, taxonomy.tree)
    learn_house_rules(network, team, synthetic, junk)
    _train_with_replay(network, team, synthetic, junk, min(float(parent.memory["size"].sum()), _CORPUS_WORTH))
    for_gate = [
        team.complete().sample(_GATE_BOOKS),
        _pseudo_labelled(network, synthetic.complete().sample(_GATE_BOOKS)),
    ]
    fit_gate(network, FeatureDataset.concatenate(for_gate), junk)
    memory = parent.memory | prefixed("names", corpus_names.arrays())
    return replace(
        parent, manifest=manifest, encoders=encoders, names=graph.names, network=network, memory=memory, folder=None
    )


def _with_new_taxonomy(parent: Network, manifest: Manifest) -> Network:
    """A copy of `parent` for a taxonomy whose nodes may have been added, dropped or moved."""
    network = Network(manifest).eval()
    tree, skipped = network.tree, network.tree.category_count
    source = tree.positions_in(parent.tree)
    new = (source >= skipped).nonzero()[0]
    old, state = source[new], network.state_dict()
    for name, weight in parent.state_dict().items():
        if name == "thresholds":
            state[name][:, new] = weight[:, old]
        elif name.endswith("adapter.bias"):
            state[name][new - skipped] = weight[old - skipped]
        elif ".adapter." in name:
            state[name][tree.column[new] - skipped] = weight[parent.tree.column[old] - skipped]
        else:
            state[name] = weight
    network.load_state_dict(state)
    return network


def _train_with_replay(
    network: Network, team: FeatureDataset, synthetic: FeatureDataset, junk: Inputs, memory_worth: float
) -> None:
    """The earlier answers are the targets on synthetic books, and on the team's books for the levels that they leave unlabelled."""
    teacher, tree, share = copy.deepcopy(network), network.tree, len(team) / (len(team) + memory_worth)
    taught, steps = taught_nodes(team.targets, tree), min(max(_EPOCHS * len(team) // _BATCH, _MIN_STEPS), _MAX_STEPS)
    weights = network.level1_parameters() + network.branch_parameters()
    schedule = linear_schedule(torch.optim.AdamW(weights, _RATE * share**0.5, weight_decay=0, fused=True), steps, 0.1)

    def loss(batch: AugmentedBatch, labelled: bool) -> Tensor:
        with torch.no_grad():
            earlier = teacher(batch.inputs)
        target, weight = _soft_targets(earlier, tree)
        if labelled:
            true, observed = batch.targets.nodes[:, None], batch.targets.observed[:, None]
            target, weight = torch.where(observed, true, target), torch.where(observed, taught, true[..., tree.parent])
        output, nodes = network(batch.inputs), tree.below_categories
        weight = (weight * batch.trainable[..., None])[..., nodes]
        errors = binary_cross_entropy_with_logits(
            output.logits[..., nodes], target[..., nodes], weight, reduction="sum"
        )
        return errors / len(batch) + cross_entropy(output.category, target[:, 0, tree.categories])

    for _ in track(range(steps), "Learning from the team's books", steps):
        real, made = (augment(books[torch.randint(len(books), (_BATCH,))], junk) for books in (team, synthetic))
        take_step(schedule, share * loss(real, labelled=True) + (1 - share) * loss(made, labelled=False))


def _soft_targets(output: NetworkOutput, tree: LabelTree) -> tuple[Tensor, Tensor]:
    """`[books, 3, nodes]`: each node's probability given its parent, and its parent's probability."""
    target = output.logits.sigmoid()
    target[..., tree.categories] = output.category.softmax(1)[:, None]
    weight = torch.ones_like(target)
    for nodes in tree.levels[1:]:
        weight[..., nodes] = (weight * target)[..., tree.parent[nodes]]
    return target, weight


@torch.no_grad()
def _pseudo_labelled(network: Network, books: FeatureDataset) -> FeatureDataset:
    """With genres drawn from the multimodal branch's scores, so that the gate has synthetic books to replay."""
    target, weight = _soft_targets(network(books.inputs), network.tree)
    scores = (target * (weight > 0.5))[:, MULTIMODAL, network.tree.genres]
    nodes = torch.zeros_like(books.targets.nodes)
    nodes[:, network.tree.genres] = torch.bernoulli(scores).scatter(1, scores.argmax(1, keepdim=True), 1)
    return replace(books, targets=replace(books.targets, nodes=nodes))
