"""Bundles of formats 1 and 2 -> the current format, as they are loaded. No other module knows the old formats.

They had two levels of labels, as a grid of categories by genres. Experts and input fields were known by position.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imagine.batch import prefixed
from imagine.config import merged, read_config_changes

if TYPE_CHECKING:
    from torch import Tensor

    from imagine.model.manifest import Manifest

    Tensors = dict[str, Tensor]

_NOT_IN_FORMAT_1 = ("rare_words", "cover_letters", "similar_covers", "author_shares")
_RENAMED = {
    r"^network\.reader\.": "network.text_head.",
    r"^network\.lookalikes\.": "network.experts.similar_covers.",
    r"^network\.gate\.": "network.gate.layers.",
    r"^network\.branches\.0\.": "network.multimodal.",
    r"^network\.branches\.1\.": "network.visual.",
    r"^network\.branches\.2\.": "network.textual.",
    r"\.rules\.": ".adapter.",
    r"^words\.": "words.word_model.",
    r"^rare_words\.": "words.rare_words.",
    r"^lettering\.": "words.cover_letters.",
    r"^network\.readers\.": "network.input_layers.",
}


def upgrade_manifest(fields: dict[str, Any]) -> dict[str, Any]:
    if fields["format"] >= 3:
        return fields
    implied, shape = read_config_changes(Path(__file__).with_name("format-2.toml")), dict(fields["shape"])
    if not shape.get("lifts"):
        for experts in implied["network"]["experts"].values():
            experts[:] = [name for name in experts if name not in _NOT_IN_FORMAT_1]
    shape.pop("lookalikes", None)
    grid = fields["taxonomy"] | {"genres": [{"id": id_, "name": id_} for id_ in shape.pop("genres")]}
    trained = None if shape.get("inputs") else grid  # a baseline is never retrained
    return fields | {"config": merged(implied, fields["config"]), "shape": shape, "trained_taxonomy": trained}


def upgrade_weights(manifest: Manifest, tensors: Tensors) -> Tensors:
    """`tensors` are all of a bundle's. Those of its text and memory files have the prefixes `text` and `memory`."""
    if manifest.format >= 3:
        return tensors
    for old, new in _RENAMED.items():
        tensors = {re.sub(old, new, name): tensor for name, tensor in tensors.items()}
    taxonomy, tree = manifest.taxonomy, manifest.taxonomy.tree
    category, genre = (
        tree.category[tree.genres],
        tree.column[tree.genres] - tree.category_count,
    )  # each node's grid cell
    thresholds = tensors["network.thresholds"]
    tensors["network.thresholds"] = thresholds.new_zeros(*thresholds.shape[:-2], len(tree))
    tensors["network.thresholds"][..., tree.genres] = thresholds[..., category, genre]
    if manifest.config.baseline:
        for name in ("network.heads.own.weight", "network.heads.own.bias"):
            tensors[name] = tensors[name][category * len(taxonomy.genres) + genre]
        return tensors
    for stacker, experts in manifest.config.network.experts:
        is_branch = stacker != "category"
        old, new = (f"network.{stacker}{'.' if is_branch else '_'}{part}" for part in ("blend", "stacker"))
        blend = {name: tensors.pop(f"{old}.{name}") for name in ("mean", "slope", "offset", "bias")}
        rows = blend["slope"].new_zeros(1 + len(experts), 1, 1 + len(blend["slope"]))
        rows[0, 0, 0], rows[1:, 0, 0], rows[:, 0, 1:] = blend["offset"], blend["mean"], blend["slope"].T
        weights = {f"weights.{name}": row for name, row in zip(experts, rows[1:], strict=True)}
        tensors |= prefixed(
            new, weights | {"intercept": rows[0], "damping": rows.new_zeros(1), "bias": blend["bias"].flatten()}
        )
        if is_branch:
            tensors[f"network.{stacker}.adapter.bias"] = tensors[f"network.{stacker}.adapter.bias"][genre, category]
    empty = thresholds.new_zeros(0)
    if manifest.shape.lifts:
        tensors = (
            prefixed("network.experts.similar_covers", dict.fromkeys(("centres", "sizes", "shares"), empty)) | tensors
        )
    else:
        table = {"columns": empty.int(), "weight": empty, "shares": empty.view(0, 0).byte(), "usual": empty}
        tensors |= prefixed("words.rare_words", table) | prefixed("words.cover_letters", table)
    return tensors | prefixed("memory", _unpacked_memory(manifest, tensors))


def _unpacked_memory(manifest: Manifest, tensors: Tensors) -> Tensors:
    """Takes each input's packed columns out of `tensors`, and returns them as named fields."""
    shape, labels, memory = manifest.shape, manifest.trained_tree.column_count, dict[str, Any]()
    text = {"vector": shape.text, "margins": labels, "lifts": shape.lifts, "familiarity": 1, "log_words": 1}
    names = {"vector": shape.graph, "shares": labels, "log_books": 1}
    layouts = {"cover": {"vector": shape.cover, "mask": 1}, "cover_text": text, "text": text, "titles": text}
    for name, layout in (layouts | dict.fromkeys(("cover_authors", "authors", "publisher"), names)).items():
        for part in ("mean", "spread", "junk"):
            if (packed := tensors.pop(f"memory.{part}.{name}", None)) is not None:
                fields = dict(zip(layout, packed.split(list(layout.values()), 1), strict=True))
                fields.pop("mask", None)
                if part == "junk":
                    fields |= dict.fromkeys(["mask", "word_mask"] if layout is text else ["mask"], packed[:, -1] > 0)
                memory |= prefixed(f"{part}.{name}", fields)
    return memory
