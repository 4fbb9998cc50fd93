"""Scoring a scheme's nodes with no labelled books, from their names, definitions, codes and places in the tree."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor
from torch.nn.functional import normalize

from imagine.batch import Batch
from imagine.books.samples import sample_books
from imagine.config import SchemeConfig
from imagine.features.terms import count_terms, known_terms, word_pieces
from imagine.model.bundle import Bundle
from imagine.model.decisions import path_scores
from imagine.model.manifest import ChosenLabels, Manifest
from imagine.own_scheme.captions import CAPTION_BYTES
from imagine.own_scheme.mapping import stated_labels
from imagine.own_scheme.signals import Signals
from imagine.taxonomies.codes import is_qualifier
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.taxonomies.tree import PATH_SEPARATOR, LabelTree

Encode = Callable[[list[str]], Tensor]

_LIST_SEPARATOR = re.compile(r"[,;&/、]| (?:and|und|et|y) ")
_MOST_PARTS, _DEFINITION_CHARS = 4, 300


def _texts(taxonomy: Taxonomy, nodes: Sequence[int]) -> tuple[list[str], list[str], list[list[str]]]:
    """For each node: its name; its path and definition; and each subject that its name lists, as "Food & Wine" does two."""
    names, described, parts = [], [], []
    for node in map(taxonomy.tree.nodes.__getitem__, nodes):
        names.append(f"Genre: {node.name}")
        definition = taxonomy.definitions[node.ids[-1]][:_DEFINITION_CHARS]
        described.append(f"A book about {PATH_SEPARATOR.join(node.path[-3:])}. {definition}".rstrip(" ."))
        listed = [part.strip() for part in _LIST_SEPARATOR.split(node.name) if part.strip()]
        parts.append([f"Genre: {part}" for part in listed[:_MOST_PARTS]] or names[-1:])
    return names, described, parts


def _captions(taxonomy: Taxonomy, nodes: Sequence[int]) -> list[str]:
    paths = (PATH_SEPARATOR.join(taxonomy.tree.nodes[node].path[-3:]) for node in nodes)
    return [f"book genre: {path}".encode()[:CAPTION_BYTES].decode(errors="ignore") for path in paths]


def _centred(vectors: Tensor) -> Tensor:
    return normalize(vectors - vectors.mean(0))


class References(NamedTuple):
    """The vectors that are the same for every scheme."""

    labels: Tensor  # of the shipped labels' descriptions, by label column
    typical_caption: Tensor  # the mean of some titles, on which books' captions are centred

    @classmethod
    def of(cls, base: Manifest, encode: Encode, encode_captions: Encode) -> References:
        shipped = base.taxonomy
        by_column = {node.column: f"{node.name}. {shipped.definitions[node.ids[-1]]}" for node in shipped.tree.nodes}
        labels = encode([by_column[column] for column in sorted(by_column)])[:, base.shape.text :]
        return cls(_centred(normalize(labels)), encode_captions([book.title for book in sample_books()]).mean(0))


@dataclass
class Descriptions(Batch):
    """A row for each node that can be a book's main subject, but for the two fields of parts and the last."""

    nodes: Tensor  # their places in the tree
    pretrained: Tensor
    tuned: Tensor
    parts: Tensor  # pretrained vectors
    part_rows: Tensor
    captions: Tensor  # in the space of the covers; zeros in a large scheme
    similar_labels: Tensor  # weights of the shipped nodes, by how much their descriptions are like this one
    predicted_labels: Tensor  # the same, by what the shipped model makes of this description
    shipped_category: Tensor  # the shipped category that has the name of the node's own, or -1
    typical_caption: Tensor  # of `References`

    @classmethod
    @torch.no_grad()
    def of(
        cls,
        taxonomy: Taxonomy,
        base: Bundle,
        references: References,
        encode: Encode,
        encode_captions: Encode,
        chosen: ChosenLabels,
        config: SchemeConfig,
    ) -> Descriptions:
        """`encode` gives each text's tuned vector, then its pretrained one."""
        tree, shipped, width = taxonomy.tree, base.manifest.taxonomy, base.manifest.shape.text
        nodes = [k for k, node in enumerate(tree.nodes) if node.level and not is_qualifier(node)]
        names, described, parts = _texts(taxonomy, nodes)
        by_name, by_path = encode(names), encode(described)
        tuned = (by_name + by_path)[:, :width] / 2
        pretrained = _centred(normalize(normalize(by_name[:, width:]) + normalize(by_path[:, width:])))

        columns = torch.from_numpy(shipped.tree.column)
        similar = (config.label_sharpness * pretrained @ references.labels.T).softmax(1)[:, columns]
        by_head = base.network.text_head(tuned)[:, shipped.tree.positions_in(base.network.trained_tree)]
        predicted = torch.from_numpy(path_scores(by_head.numpy(), shipped.tree))
        predicted = normalize(predicted / (base.memory["typical.scores"] + 1e-3).sqrt(), p=1)
        stated = stated_labels(taxonomy, shipped, chosen)
        for row, node in enumerate(nodes):
            if node in stated:
                similar[row] = 0
                similar[row, stated[node]] = 1
                predicted[row] = similar[row] if tree.nodes[node].ids in dict(chosen) else predicted[row]
        categories = [min(shipped.tree.find(name), default=-1) for name in taxonomy.category_ids]
        category = torch.tensor([k if k < shipped.tree.category_count else -1 for k in categories])[
            tree.category[nodes]
        ]
        part_rows = torch.tensor([row for row, own in enumerate(parts) for _ in own])
        part_vectors = _centred(normalize(encode([part for own in parts for part in own])[:, width:]))
        return cls(
            nodes=torch.tensor(nodes),
            pretrained=pretrained,
            tuned=_centred(tuned),
            parts=part_vectors,
            part_rows=part_rows,
            captions=_centred(encode_captions(_captions(taxonomy, nodes))),
            similar_labels=similar,
            predicted_labels=predicted,
            shipped_category=category,
            typical_caption=references.typical_caption,
        )


class ZeroShot:
    def __init__(self, descriptions: Descriptions, tree: LabelTree, config: SchemeConfig) -> None:
        self.descriptions, self.tree, self.config = descriptions, tree, config
        self.has_captions = bool(descriptions.captions.any())
        self._has_labels = {name: getattr(descriptions, name).any(1) for name in ("similar_labels", "predicted_labels")}
        counts = count_terms([tree.nodes[node].name for node in descriptions.nodes.tolist()], word_pieces)
        pieces, names = np.unique(counts.indices, return_counts=True)
        self._pieces = torch.from_numpy(pieces)
        weights = (known_terms(counts, self._pieces) > 0).multiply((1 + np.log(counts.shape[0] / names)) ** 2)
        self._name_pieces = csr_matrix(weights.multiply(1 / np.maximum(weights.sum(1), 1)).T, dtype=np.float32)

    def evidence(self, books: Signals) -> dict[str, Tensor]:
        """`[books, described nodes]` for each weight of `SchemeConfig.evidence` that the scheme has a use for."""
        nodes, by_part = self.descriptions, books.pretrained @ self.descriptions.parts.T
        best_part = by_part.new_zeros(len(books), len(nodes.nodes))
        best_part.scatter_reduce_(1, nodes.part_rows.expand(len(books), -1), by_part, "amax", include_self=False)
        named = (known_terms(count_terms(books.text.tolist(), word_pieces), self._pieces) > 0) @ self._name_pieces

        def by_labels(name: str) -> Tensor:
            """A node that no shipped label stands for gets the mean of the others, so that only its description decides."""
            scores, stands = (books.shipped @ getattr(nodes, name).T).clamp(1e-4, 1).log(), self._has_labels[name]
            return torch.where(stands, scores, (scores * stands).sum(1, keepdim=True) / max(int(stands.sum()), 1))

        by_caption = {"caption": books.caption, "cover": books.cover} if self.has_captions else {}
        return {
            "description": books.pretrained @ nodes.pretrained.T,
            "best_part": best_part,
            "tuned_description": books.tuned @ nodes.tuned.T,
            **{name: vectors @ nodes.captions.T for name, vectors in by_caption.items()},
            "name_in_text": torch.from_numpy(named.toarray()),
            **{name: by_labels(name) for name in self._has_labels},
            "category": books.shipped[:, nodes.shipped_category].clamp(min=1e-4).log() * (nodes.shipped_category >= 0),
        }

    def __call__(self, books: Signals) -> Tensor:
        """`[books, nodes]`: the probability that the main subject is this node, or lies under it."""
        logits = torch.stack(
            [getattr(self.config.evidence, name) * each for name, each in self.evidence(books).items()]
        )
        shares = torch.zeros(len(books), len(self.tree))
        shares[:, self.descriptions.nodes] = logits.sum(0).softmax(1)
        for level in self.tree.levels[:0:-1]:
            shares.index_add_(1, torch.from_numpy(self.tree.parent[level]), shares[:, level].clone())
        return shares
