"""The available model versions, and which one is live. Every process that shares IMAGINE_HOME sees the same.

`models` is the folder that holds the versions, by default the one whose live model serves visitors.
"""

import os
import shutil
from contextlib import suppress
from os import PathLike
from pathlib import Path

from imagine.environment import SHIPPED, home
from imagine.errors import ModelError
from imagine.files import atomically, file_checksum
from imagine.model.manifest import MANIFEST, Manifest, read_manifest

# Files in the models folder that name the live version's folder and the one before. An empty name is the shipped model.
POINTERS = _LIVE, _PREVIOUS = "live", "previous"


def models_folder(models: Path | None = None) -> Path:
    return models or home() / "models"


def versions(models: Path | None = None) -> dict[str, tuple[Path, Manifest]]:
    """The shipped model, then the retrained ones, oldest first. A damaged one is left out."""
    found = []
    for folder in (SHIPPED, *(path.parent for path in models_folder(models).glob(f"[!.]*/{MANIFEST}"))):
        with suppress(ModelError):
            found.append((folder, read_manifest(folder)))
    found.sort(key=lambda entry: (entry[0] != SHIPPED, entry[1].created))
    return {manifest.version: (folder, manifest) for folder, manifest in found}


def _read_pointer(pointer: str, models: Path | None) -> Path | None:
    try:
        name = (models_folder(models) / pointer).read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return None
    return models_folder(models) / name if name else SHIPPED


def live_folder(models: Path | None = None) -> Path:
    return _read_pointer(_LIVE, models) or SHIPPED


def previous_folder(models: Path | None = None) -> Path | None:
    """The model that was live before the live one."""
    return _read_pointer(_PREVIOUS, models)


def version_folder(version: str, models: Path | None = None) -> Path:
    known = versions(models)
    if version not in known:
        raise ModelError(f"There is no model {version!r}. The versions are: {', '.join(known)}.")
    return known[version][0]


def find_bundle(source: str | PathLike[str] | None, models: Path | None = None) -> Path:
    if source is None:
        return live_folder(models)
    return Path(source) if Path(source).exists() else version_folder(str(source), models)


def verified(folder: Path) -> Manifest:
    """A bundle's manifest, after checking its files' checksums."""
    manifest = read_manifest(folder)
    for name, checksum in manifest.checksums.items():
        if not (folder / name).is_file() or file_checksum(folder / name) != checksum:
            raise ModelError(
                f"{folder / name} is missing or damaged. Restore it, or choose another with `imagine models use`."
            )
    return manifest


def gated(manifest: Manifest) -> Manifest:
    if manifest.config.baseline:
        raise ModelError(
            f"{manifest.version} has no gate, so the app cannot serve or retrain it. "
            "Give its folder to `imagine predict --model` or `imagine evaluate --model`."
        )
    return manifest


def make_live(version: str, models: Path | None = None) -> None:
    folder, live = version_folder(version, models), live_folder(models)
    verified(folder)
    if folder != live:
        for pointer, target in ((_PREVIOUS, live), (_LIVE, folder)):
            with atomically(models_folder(models) / pointer) as scratch:
                scratch.write_text("" if target == SHIPPED else target.name, encoding="utf-8")


def parent_of(manifest: Manifest, models: Path | None = None) -> tuple[Path, Manifest]:
    """The shipped model stands in for a parent that is gone, such as the one that an earlier release shipped."""
    return versions(models).get(manifest.parent or "") or (SHIPPED, read_manifest(SHIPPED))


def first_ancestor(folder: Path, models: Path | None = None) -> Path:
    """The model that a line of retrained ones started from."""
    manifest = read_manifest(folder)
    while manifest.parent:
        folder, manifest = parent_of(manifest, models)
    return folder


def add_bundle(folder: Path, models: Path | None = None) -> str:
    """Copy a bundle in among the versions. The same weights are the same version, and are kept once."""
    manifest, known = gated(verified(folder)), versions(models)
    if manifest.version not in known:
        stored = {
            sum_: own / name for own, each in known.values() if own != SHIPPED for name, sum_ in each.checksums.items()
        }

        def copy(source: str, target: str) -> None:
            """A file that another version has is linked to, where the disk can, so that it takes no more space."""
            with suppress(KeyError, OSError):
                if file_checksum(same := stored[checksum := manifest.checksums[Path(source).name]]) == checksum:
                    return os.link(same, target)
            shutil.copy2(source, target)

        with atomically(models_folder(models) / manifest.version) as scratch:
            shutil.copytree(folder, scratch, copy_function=copy)
    return manifest.version
