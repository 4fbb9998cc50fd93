"""A trained model on disk: model.json and safetensors files, and no pickle."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from imagine.errors import InputError, ModelError
from imagine.features.cache import digest
from imagine.features.encoders import Encoders
from imagine.features.names import NameTable
from imagine.features.words import Lexicon, TermTable, WordModel
from imagine.files import atomically, file_checksum
from imagine.model.manifest import Manifest, write_manifest
from imagine.model.network import Network
from imagine.model.registry import gated, verified

Tensors = dict[str, Tensor]

TEXT, HEADS, _MEMORY = "text.safetensors", "heads.safetensors", "memory.safetensors"
_HALF_FROM = 4096  # numbers; smaller tensors keep full precision


@dataclass
class Bundle:
    manifest: Manifest
    encoders: Encoders
    lexicon: Lexicon
    names: NameTable
    network: Network
    memory: Tensors  # what retraining needs so as not to forget; see `imagine.training.memory`


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def section(prefix: str, tensors: Tensors) -> Tensors:
    return {
        name.removeprefix(f"{prefix}."): tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}.")
    }


def tensors_of(record: Any) -> Tensors:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def require_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Choose a new folder for the model.")


def write_weights(manifest: Manifest, files: Mapping[str, Tensors], folder: Path) -> Manifest:
    """The folder appears whole or not at all. The version is a digest of the weights."""
    require_free(folder)
    with atomically(folder) as scratch:
        scratch.mkdir()
        checksums = {}
        for name, tensors in files.items():
            save_file({key: _compact(tensor) for key, tensor in tensors.items()}, scratch / name)
            (scratch / name).chmod(0o644)
            checksums[name] = file_checksum(scratch / name)
        version = f"{'retrained' if manifest.parent else manifest.config.recipe}-{digest(*checksums.values())[:8]}"
        manifest = manifest.model_copy(update={"checksums": checksums, "version": version})
        write_manifest(scratch, manifest)
    return manifest


def read_weights(file: Path) -> Tensors:
    return {key: _expand(tensor) for key, tensor in load_file(file).items()}


def tuned_layers(encoders: Encoders) -> Tensors:
    return dict(encoders.text.tunable()) if encoders.text_identity else {}


def tuned_encoders(folder: Path, manifest: Manifest) -> Encoders:
    """The pretrained encoders, with the layers that the bundle's training changed."""
    layers = read_weights(folder / TEXT)
    encoders = Encoders(manifest.config, manifest.checksums[TEXT] if layers else "")
    if layers:
        restore(encoders.text, layers, folder, whole=False)
    return encoders


def restore(module: nn.Module, tensors: Tensors, folder: Path, whole: bool = True) -> None:
    try:
        if module.load_state_dict(tensors, strict=whole).unexpected_keys:
            raise RuntimeError("other layers")
    except RuntimeError as error:
        raise ModelError(f"The weights in {folder} do not fit its model.json or its encoders.") from error


def write_bundle(bundle: Bundle, folder: Path) -> Manifest:
    heads = prefixed("network", bundle.network.state_dict())
    for name, record in (bundle.lexicon._asdict() | {"names": bundle.names}).items():
        heads |= prefixed(name, tensors_of(record))
    files = {TEXT: tuned_layers(bundle.encoders), HEADS: heads, _MEMORY: bundle.memory}
    return write_weights(bundle.manifest, files, folder)


def read_bundle(folder: Path) -> Bundle:
    manifest = gated(verified(folder))
    heads, network = read_weights(folder / HEADS), Network(manifest.config.network, manifest.shape, manifest.taxonomy)
    restore(network, section("network", heads), folder)
    words, names = WordModel(**section("words", heads)), NameTable(**section("names", heads))
    lexicon = Lexicon(words, TermTable(**section("rare_words", heads)), TermTable(**section("lettering", heads)))
    return Bundle(
        manifest, tuned_encoders(folder, manifest), lexicon, names, network.eval(), read_weights(folder / _MEMORY)
    )


def _compact(tensor: Tensor) -> Tensor:
    tensor = tensor.detach().cpu()
    halve = tensor.is_floating_point() and tensor.numel() > _HALF_FROM and tensor.abs().max() < 2048
    return tensor.half().contiguous() if halve else tensor.clone().contiguous()


def _expand(tensor: Tensor) -> Tensor:
    """Always a copy, or one small tensor would keep the whole file mapped."""
    return tensor.to(torch.float32 if tensor.is_floating_point() else tensor.dtype, copy=True)
