"""Which of the shipped labels stand for each node of an own scheme."""

from collections import defaultdict

import torch
from torch import Tensor

from imagine.model.manifest import ChosenLabels
from imagine.taxonomies.codes import code_table
from imagine.taxonomies.taxonomy import Taxonomy

_SHOWN_SHARE = 0.12


def stated_labels(taxonomy: Taxonomy, shipped: Taxonomy, chosen: ChosenLabels) -> dict[int, list[int]]:
    """By node: the shipped nodes that a person chose for it, or else those that have its BISAC or Thema code."""
    by_code, index = defaultdict(set), shipped.tree.index
    for node, row in enumerate(code_table(shipped).rows):
        for column, code in row.items():
            if shipped.tree.level[node]:
                by_code[column.partition("_")[0], code].add(node)
    stated, by_person = {}, dict(chosen)
    for node, own in enumerate(taxonomy.tree.nodes):
        if own.ids in by_person:
            stated[node] = [index[ids] for ids in by_person[own.ids] if ids in index]
        elif same := {found for scheme, code in own.codes.items() for found in by_code[scheme, code.upper()]}:
            stated[node] = sorted(same)
    return stated


def shown_labels(weights: Tensor) -> list[list[int]]:
    """From `[nodes, shipped nodes]` weights: for each node, the shipped ones that count most, the heaviest first."""
    order = torch.argsort(weights, descending=True, stable=True)
    counted = (weights.gather(1, order) >= _SHOWN_SHARE).sum(1).tolist()
    return [row[:count].tolist() for row, count in zip(order, counted, strict=True)]
