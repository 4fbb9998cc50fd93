"""A project: one study with its own taxonomy, guidelines, books, members, settings, jobs and live model."""

from dataclasses import dataclass, field
from pathlib import Path

from annotation.store import Store

FIRST_PROJECT_ID = 1


@dataclass(frozen=True)
class Project:
    """What a function takes to know which project to work on."""

    store: Store
    id: int
    name: str = field(default="", compare=False)

    @property
    def is_first(self) -> bool:
        """The first project's model serves visitors, and its admins manage the accounts."""
        return self.id == FIRST_PROJECT_ID

    @property
    def models_folder(self) -> Path:
        return self.store.folder / ("models" if self.is_first else f"projects/{self.id}/models")
