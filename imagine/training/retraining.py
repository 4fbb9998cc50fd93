"""Retraining from a team's labels, without the original corpus and without forgetting it.

Labels that contradict the model in a regular way ("here every thriller is also Travel") are first learned as
house rules. Then the classifiers take small steps on the team's books, while made-up books from the bundle's
memory hold them to their earlier answers.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from imagine.books.book import Book
from imagine.config import TuningConfig
from imagine.errors import InputError
from imagine.features.cache import FeatureCache
from imagine.features.inputs import Inputs, present
from imagine.features.names import NameTable
from imagine.model.bundle import Bundle, prefixed, section, tensors_of
from imagine.model.labels import Labels, given
from imagine.model.manifest import Manifest
from imagine.model.network import Network, Output, parameters_of
from imagine.progress import track
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.training.augmentation import Pool, View, damaged
from imagine.training.graph import fit_graph
from imagine.training.house_rules import learn_house_rules, taught_genres
from imagine.training.memory import recall, remembered_junk
from imagine.training.pools import Material, folds_of
from imagine.training.routing import fit_gate
from imagine.training.text_stage import tune_text

_CORPUS_WORTH = 4000  # team books at which they weigh as much as the memory of a large corpus
_RECALLED, _GATE_BOOKS = 6000, 600
_BATCH, _RATE, _EPOCHS, _MIN_STEPS, _MAX_STEPS = 192, 3e-4, 4, 40, 120
_FULL = TuningConfig(epochs=2, learning_rate=3e-5, head_learning_rate=0)


def adapt(
    parent: Bundle,
    books: Sequence[Book],
    challenged: Sequence[tuple[bool, bool]],
    taxonomy: Taxonomy,
    full: bool = False,
) -> Bundle:
    """`challenged` says for each book whether its cover, and its text, is uninformative. `full` fine-tunes the text encoder too."""
    old = parent.manifest
    if taxonomy.category_ids != old.taxonomy.category_ids:
        raise InputError(
            "The store's categories are not the model's. Export the labels and use `imagine train` with your taxonomy."
        )
    config, labels, flags = old.config, Labels.of(books, taxonomy), torch.tensor(challenged, dtype=torch.bool)
    torch.manual_seed(config.seed)
    network, encoders = _regrown(parent, taxonomy), parent.encoders
    base = _in_base_genres(labels, network)
    if not old.shape.cover:
        books = [replace(book, cover=None) for book in books]
    if full:
        encoders = copy.deepcopy(encoders)
        tune_text(
            encoders,
            network.reader,
            books,
            base._replace(partial=torch.ones(len(books), dtype=torch.bool)),
            flags[:, 1],
            config,
            _FULL,
        )

    # The graph restarts from the corpus's names each time, or the team's books would be counted again and again.
    corpus_names = NameTable(**(section("names", parent.memory) or tensors_of(parent.names)))
    fold = folds_of(books, config.folds)
    graph = fit_graph(
        books,
        base.columns(network.grid[0]),
        network.grid[0],
        fold,
        config,
        corpus_names,
        section("anchors", parent.memory),
    )
    material = replace(Material.of(books, labels, encoders, FeatureCache()), challenged=flags)
    team = material.pool(old.shape.cover, [parent.lexicon] * config.folds, graph.folds, fold)

    junk, recalled = remembered_junk(parent.memory), recall(parent.memory, _RECALLED, len(taxonomy.genres))
    learn_house_rules(network, team, recalled, junk)
    _rehearse(network, team, recalled, junk, min(float(parent.memory["size"].sum()), _CORPUS_WORTH))
    fit_gate(network, Pool.join([_complete(team), _guessed(network, _complete(recalled))]), junk)
    manifest = Manifest(parent=old.version, books=len(books), config=config, taxonomy=taxonomy, shape=old.shape)
    return Bundle(
        manifest,
        encoders,
        parent.lexicon,
        graph.names,
        network,
        parent.memory | prefixed("names", tensors_of(corpus_names)),
    )


def _regrown(parent: Bundle, taxonomy: Taxonomy) -> Network:
    """The parent's network for a taxonomy whose genres may have been added, dropped or moved."""
    network = Network(parent.manifest.config.network, parent.manifest.shape, taxonomy).eval()
    old_ids = [genre.id for genre in parent.manifest.taxonomy.genres]
    new = [index for index, genre in enumerate(taxonomy.genres) if genre.id in old_ids]
    old = [old_ids.index(taxonomy.genres[index].id) for index in new]
    own = network.state_dict()
    for name, weight in parent.network.state_dict().items():
        if name == "thresholds":
            own[name][..., new] = weight[..., old]
        elif ".rules." in name:
            own[name][new] = weight[old]
        else:
            own[name].copy_(weight)
    return network


def _in_base_genres(labels: Labels, network: Network) -> Labels:
    source = network.branch(0).rules.source
    genres = torch.zeros(len(labels.genres), network.grid[1])
    genres[:, source[source >= 0]] = labels.genres[:, source >= 0]
    return labels._replace(genres=genres)


def _rehearse(network: Network, team: Pool, recalled: Pool, junk: Inputs, memory_worth: float) -> None:
    teacher, taught = copy.deepcopy(network), taught_genres(team.labels)
    parts = [
        network.level1,
        network.category,
        *(part for i in range(3) for part in (network.branch(i).fusion, network.branch(i).heads)),
    ]
    weights, share = parameters_of(parts), len(team) / (len(team) + memory_worth)
    optimizer = torch.optim.AdamW(weights, weight_decay=0, fused=True)
    steps = min(max(_EPOCHS * len(team) // _BATCH, _MIN_STEPS), _MAX_STEPS)
    for step in track(range(steps), "Learning from the team's books", steps):
        real, made_up = (damaged(pool.take(torch.randint(len(pool), (_BATCH,))), junk) for pool in (team, recalled))
        with torch.no_grad():
            earlier = teacher(made_up.inputs)
        truth = real.labels.genres[:, None].expand(-1, 3, -1)
        loss = share * _loss(network(real.inputs), real, real.labels.category, truth, taught)
        loss += (1 - share) * _loss(
            network(made_up.inputs), made_up, earlier.category.softmax(1), earlier.scores(), torch.ones_like(taught)
        )
        optimizer.param_groups[0]["lr"] = _RATE * share**0.5 * min((step + 1) / 5, 1 - step / steps)
        optimizer.zero_grad()
        loss.backward(inputs=weights)
        optimizer.step()


def _loss(output: Output, view: View, category: Tensor, genres: Tensor, counted: Tensor) -> Tensor:
    """`category` is positions or probabilities. Only the branches whose inputs are sound learn."""
    logits = given(output.genres.transpose(1, 2), category if category.ndim == 1 else category.argmax(1))
    each = binary_cross_entropy_with_logits(
        logits, genres, view.sound[:, :, None] * counted.float(), reduction="sum"
    ) / len(category)
    return each + cross_entropy(output.category, category)


def _complete(pool: Pool) -> Pool:
    rows = (present(pool.inputs.cover) & present(pool.inputs.text)).nonzero()[:, 0]
    return pool.take(rows[torch.randperm(len(rows))[:_GATE_BOOKS]])


@torch.no_grad()
def _guessed(network: Network, pool: Pool) -> Pool:
    """Made-up books with labels drawn from the multimodal branch's scores, so that the gate has books to rehearse on."""
    output = network(pool.inputs)
    scores = output.scores()[:, 0]
    genres = torch.bernoulli(scores).scatter(1, scores.argmax(1, keepdim=True), 1)
    return replace(pool, labels=pool.labels._replace(category=output.category.argmax(1), genres=genres))
