"""A bundle's model.json: what the model is, where it came from, and how it scored. Reading it loads no weights."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from imagine.config import Config, FrozenModel
from imagine.errors import ModelError, first_problem
from imagine.files import atomically
from imagine.model.upgrade import upgrade_manifest
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.taxonomies.tree import LabelTree, NodeIds

FORMAT = 3
MANIFEST = "model.json"

# Nodes of an own scheme, each with the shipped nodes that a person chose to stand for it; perhaps none.
ChosenLabels = tuple[tuple[NodeIds, tuple[NodeIds, ...]], ...]


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Shape(FrozenModel):
    """The widths of the network's inputs."""

    cover: int = 0  # 0 for a model trained without covers
    text: int = 0
    graph: int = 0
    lifts: int = 0  # 0 for a model without term tables
    inputs: dict[str, int] = {}  # of a baseline, in place of those above


class Manifest(FrozenModel):
    format: int = FORMAT
    version: str = Field(default="", pattern=r"^(\w[\w.-]*)?$")
    parent: str | None = None
    created: datetime = Field(default_factory=now)
    books: int
    config: Config
    taxonomy: Taxonomy
    trained_taxonomy: Taxonomy | None = Field(default=None, description="of the first training, if it was another")
    shape: Shape
    base: Manifest | None = Field(default=None, description="of the shipped model under an own scheme's")
    chosen_labels: ChosenLabels = ()
    figures: dict[str, Any] = {}
    checksums: dict[str, str] = {}

    @property
    def trained_tree(self) -> LabelTree:
        return (self.trained_taxonomy or self.taxonomy).tree


def read_manifest(folder: Path) -> Manifest:
    """Of any released format. `format` stays that of the weights, which `upgrade_weights` converts."""
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format"] > FORMAT:
            raise ModelError(
                f"The model in {folder} has format {fields['format']}, newer than this program. Upgrade IMAGINE."
            )
        return Manifest.model_validate(upgrade_manifest(fields))
    except (FileNotFoundError, NotADirectoryError) as error:
        raise ModelError(f"{folder} is not a model bundle: it has no {MANIFEST}.") from error
    except ValidationError as error:
        raise ModelError(f"{folder / MANIFEST} is damaged: {first_problem(error.errors())}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{folder / MANIFEST} is damaged. Restore it from a backup.") from error


def write_manifest(folder: Path, fields: dict[str, Any]) -> None:
    with atomically(folder / MANIFEST) as scratch:
        scratch.write_text(json.dumps(fields, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def record_figures(folder: Path, figures: dict[str, Any]) -> None:
    """Add to a bundle's figures. The rest of its manifest stays as it is, in whatever format."""
    fields = json.loads((folder / MANIFEST).read_bytes())
    write_manifest(folder, fields | {"figures": fields.get("figures", {}) | figures})
