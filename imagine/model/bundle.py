"""A trained model on disk: model.json and safetensors files, and no pickle."""

import gzip
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load, load_file, save
from torch import Tensor, nn

from imagine.batch import prefixed, section
from imagine.encoders.text import TextEncoder
from imagine.errors import InputError, ModelError
from imagine.features.encoders import Encoders
from imagine.features.inputs import InputBuilder
from imagine.features.names import NameTable
from imagine.features.words import WordStatistics
from imagine.files import atomically, digest, file_checksum
from imagine.model.cover_check import CoverCheck
from imagine.model.manifest import FORMAT, Manifest, write_manifest
from imagine.model.network import Network
from imagine.model.registry import gated, verified
from imagine.model.upgrade import upgrade_weights

Tensors = dict[str, Tensor]

TEXT, HEADS, _TABLES, _MEMORY = "text.safetensors", "heads.safetensors", "tables.safetensors.gz", "memory.safetensors"
_PREFIXES = {TEXT: "text", _MEMORY: "memory"}
_HALF_FROM = 4096  # numbers; smaller tensors keep full precision


@dataclass
class Bundle:
    manifest: Manifest
    encoders: Encoders
    words: WordStatistics
    names: NameTable
    network: Network
    cover_check: CoverCheck | None
    memory: Tensors  # what retraining needs so as not to forget; see `imagine.training.memory`
    folder: Path | None = None  # where it was read from

    @property
    def input_builder(self) -> InputBuilder:
        return InputBuilder(self.manifest.config, self.manifest.shape.cover, self.words, self.names)


def require_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Choose a new folder for the model.")


def write_weights(
    manifest: Manifest, files: Mapping[str, Tensors], folder: Path, copied: Sequence[Path] = ()
) -> Manifest:
    """The folder appears whole or not at all. The version is a digest of the weights."""
    require_free(folder)
    with atomically(folder) as scratch:
        scratch.mkdir()
        for name, tensors in files.items():
            data = save({key: _compact(tensor) for key, tensor in tensors.items()})
            (scratch / name).write_bytes(gzip.compress(data, 6, mtime=0) if name.endswith(".gz") else data)
        for file in copied:
            shutil.copyfile(file, scratch / file.name)
        checksums = {name: file_checksum(scratch / name) for name in (*files, *(file.name for file in copied))}
        version = f"{'retrained' if manifest.parent else manifest.config.recipe}-{digest(*checksums.values())[:8]}"
        manifest = manifest.model_copy(update={"format": FORMAT, "checksums": checksums, "version": version})
        write_manifest(scratch, manifest.model_dump(mode="json"))
    return manifest


def read_tensors(file: Path) -> Tensors:
    found = load(gzip.decompress(file.read_bytes())) if file.suffix == ".gz" else load_file(file)
    return {key: _expand(tensor) for key, tensor in found.items()}


def read_weights(folder: Path, manifest: Manifest) -> Tensors:
    """The tensors of all of a bundle's files, in the current format."""
    tensors: Tensors = {}
    for name in manifest.checksums:
        found = read_tensors(folder / name)
        tensors |= prefixed(_PREFIXES[name], found) if name in _PREFIXES else found
    return upgrade_weights(manifest, tensors)


def tuned_encoders(manifest: Manifest, tensors: Tensors) -> Encoders:
    """The pretrained encoders, with the layers that the bundle's training changed."""
    layers, config = section("text", tensors), manifest.config
    return Encoders(config, TextEncoder(config.text, layers, manifest.checksums[TEXT]) if layers else None)


def restore(module: nn.Module, tensors: Tensors, manifest: Manifest) -> None:
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise ModelError(f"The weights of {manifest.version} do not fit its model.json or its encoders.") from error


def write_bundle(bundle: Bundle, folder: Path) -> Manifest:
    heads = prefixed("network", bundle.network.state_dict())
    heads |= prefixed("cover_check", bundle.cover_check.state_dict() if bundle.cover_check else {})
    tables = prefixed("words", bundle.words.arrays()) | prefixed("names", bundle.names.arrays())
    heads |= {name: tables.pop(name) for name in list(tables) if ".word_model." in name}  # these do not compress
    files = {TEXT: bundle.encoders.tuned_weights, HEADS: heads, _TABLES: tables, _MEMORY: bundle.memory}
    return write_weights(bundle.manifest, files, folder)


def read_bundle(folder: Path) -> Bundle:
    return bundle_of(gated(verified(folder)), folder)


def bundle_of(manifest: Manifest, folder: Path) -> Bundle:
    tensors, network, cover_check = read_weights(folder, manifest), Network(manifest), None
    restore(network, section("network", tensors), manifest)
    if saved := section("cover_check", tensors):
        restore(cover_check := CoverCheck(manifest.shape), saved, manifest)
    return Bundle(
        manifest,
        tuned_encoders(manifest, tensors),
        WordStatistics.from_arrays(section("words", tensors)),
        NameTable.from_arrays(section("names", tensors)),
        network.eval(),
        cover_check,
        section("memory", tensors),
        folder,
    )


def _compact(tensor: Tensor) -> Tensor:
    tensor = tensor.detach().cpu()
    halve = tensor.is_floating_point() and tensor.numel() > _HALF_FROM and tensor.abs().max() < 2048
    return tensor.half().contiguous() if halve else tensor.clone().contiguous()


def _expand(tensor: Tensor) -> Tensor:
    """Always a copy, or one small tensor would keep the whole file mapped."""
    return tensor.to(torch.float32 if tensor.is_floating_point() else tensor.dtype, copy=True)
