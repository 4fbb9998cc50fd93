"""What a bundle keeps of its corpus, for retraining: the mean features of groups of similar books.

No text or image can be had back from these. With the spread within the groups, they give synthetic books on
which a retrained model is held to its parent's answers.
"""

from collections.abc import Sequence

import torch
from sklearn.cluster import MiniBatchKMeans
from torch import Tensor
from torch.nn.functional import normalize

from imagine.batch import prefixed, section
from imagine.books.book import Book
from imagine.config import Config
from imagine.encoders.text import TextEncoder
from imagine.features.cache import FeatureCache
from imagine.features.encoders import Encoders, title_of
from imagine.features.inputs import Input, Inputs, TextInput
from imagine.model.bundle import Tensors
from imagine.model.targets import Targets
from imagine.taxonomies.tree import LabelTree
from imagine.training.dataset import FeatureDataset

_GROUPS, _MIN_GROUP, _JUNK_KEPT, _RANK = 1200, 4, 400, 24
_TYPICAL_BOOKS = 800


def _groups(dataset: FeatureDataset, tree: LabelTree, seed: int) -> Tensor:
    """Each book's group, by its category, its genres and its text."""
    targets, text = dataset.targets, dataset.inputs.text.vector
    projected = normalize(text - text.mean(0)) @ torch.randn(text.shape[1], 32) / 32**0.5
    points = torch.cat([targets.nodes[:, : tree.genres.stop], 2 * targets.partial[:, None], projected], 1)
    count = max(min(_GROUPS, len(dataset) // (2 * _MIN_GROUP)), 1)
    clustering = MiniBatchKMeans(count, init="random", n_init=1, random_state=seed, batch_size=4096)
    return torch.from_numpy(clustering.fit_predict(points.numpy())).long()


def summarise(dataset: FeatureDataset, junk: Inputs, tree: LabelTree, seed: int) -> Tensors:
    """For each input: each group's mean fields, the share of its books that have the input, and the main directions of spread."""
    size = torch.bincount(group := _groups(dataset, tree, seed))
    kept = size >= min(_MIN_GROUP, int(size.max()))
    memory = {"size": size[kept].float()} | prefixed("junk", junk[:_JUNK_KEPT].arrays())
    inputs: dict[str, Input] = vars(dataset.inputs) | {"titles": dataset.titles}
    for name, given in inputs.items():
        fields = {field: values for field, values in given.arrays().items() if values.is_floating_point()}
        rows = getattr(given, "word_mask", given.mask)
        own, values = group[rows], torch.cat(list(fields.values()), 1)[rows]
        members = torch.bincount(own, minlength=len(size))
        members[members < 2] = 0  # the mean of one book would be that book
        sums = torch.zeros(len(size), values.shape[1]).index_add_(0, own, values)
        mean = torch.where(members[:, None] > 0, sums / members[:, None], 0)
        spread = residual = (values - mean[own])[members[own] > 0]
        if rank := min(_RANK, *residual.shape):
            _, strengths, directions = torch.svd_lowrank(residual, rank)
            spread = (directions * strengths).T / len(residual) ** 0.5
        memory[f"share.{name}"] = (members / size)[kept]
        for part, packed in (("mean", mean[kept]), ("spread", spread)):
            columns = packed.split([field.shape[1] for field in fields.values()], 1)
            memory |= prefixed(f"{part}.{name}", dict(zip(fields, columns, strict=True)))
    return memory


def typical_book(books: Sequence[Book], targets: Targets, tree: LabelTree, config: Config) -> Tensors:
    """The mean scores, and the mean vector by the pretrained text encoder. An own scheme centres its signals on them."""
    texts = [
        text for book in books[:: len(books) // _TYPICAL_BOOKS + 1] for text in (book.text, title_of(book)) if text
    ]
    encoders = Encoders(config, TextEncoder(config.text, pooling="first"))
    scores = targets.nodes.sum(0) / targets.observed.sum(0).clamp(min=1)
    for nodes in tree.levels[1:]:
        scores[nodes] *= scores[tree.parent[nodes]]
    return {"pretrained": normalize(encoders.text_vectors(texts or ["."], FeatureCache())).mean(0), "scores": scores}


def stored_junk(memory: Tensors) -> Inputs:
    return Inputs.from_arrays(section("junk", memory))


def synthetic_books(memory: Tensors, count: int, tree: LabelTree) -> FeatureDataset:
    """Books like the corpus's, with no labels."""
    group, cover_draw, arrays = torch.multinomial(memory["size"], count, replacement=True), torch.rand(count), Tensors()
    for name, share in section("share", memory).items():
        mask = (cover_draw if name.startswith("cover") else torch.rand(count)) < share[group]
        spreads = section(f"spread.{name}", memory)
        noise = torch.randn(count, len(spreads["vector"]))
        arrays |= prefixed(name, {"mask": mask, "word_mask": mask})
        for field, mean in section(f"mean.{name}", memory).items():
            varied = 0 if field.startswith("log_") else noise @ spreads[field]  # a count must not turn negative
            arrays[f"{name}.{field}"] = (mean[group] + varied) * mask[:, None]
    nodes, flags = torch.zeros(count, len(tree)), torch.zeros(count, 2, dtype=torch.bool)
    titles = TextInput.from_arrays(section("titles", arrays))
    return FeatureDataset(Inputs.from_arrays(arrays), titles, Targets(nodes, nodes.bool(), flags[:, 0]), flags)
