"""A bundle's model.json: what the model is, where it came from, and how it scored. Reading it loads no weights."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from imagine.config import Config, FrozenModel
from imagine.errors import ModelError, first_problem
from imagine.files import atomically
from imagine.taxonomies.taxonomy import Taxonomy

FORMAT = 2  # format 1 has no recipes, term tables or lookalikes; the rest is the same
MANIFEST = "model.json"


class Shape(FrozenModel):
    cover: int = 0  # 0 for a model trained without covers
    text: int = 0
    graph: int = 0
    lifts: int = 0  # the term tables' columns in a text's block
    lookalikes: int = 0  # groups of covers
    inputs: dict[str, int] = {}  # of a baseline, in place of those above
    genres: tuple[str, ...]  # the ids that the model was first trained on; retraining may add and drop genres


class Manifest(FrozenModel):
    format: int = FORMAT
    version: str = Field(default="", pattern=r"^(\w[\w.-]*)?$")
    parent: str | None = None
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    books: int
    config: Config
    taxonomy: Taxonomy
    shape: Shape
    figures: dict[str, Any] = {}
    checksums: dict[str, str] = {}


def read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format"] > FORMAT:
            raise ModelError(
                f"The model in {folder} has format {fields['format']}, newer than this program. Upgrade IMAGINE."
            )
        return Manifest.model_validate(fields)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise ModelError(f"{folder} is not a model bundle: it has no {MANIFEST}.") from error
    except ValidationError as error:
        raise ModelError(f"{folder / MANIFEST} is damaged: {first_problem(error.errors())}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{folder / MANIFEST} is damaged. Restore it from a backup.") from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with atomically(folder / MANIFEST) as scratch:
        scratch.write_text(
            manifest.model_copy(update={"format": FORMAT}).model_dump_json(indent=1) + "\n", encoding="utf-8"
        )
