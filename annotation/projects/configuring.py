"""Changing a project's settings, together with what follows from them."""

from typing import Any

from annotation.labelling import ordering
from annotation.projects.project import Project
from annotation.projects.settings import WorkSettings, change_settings, read_settings
from imagine.errors import InputError


def update_settings(project: Project, changes: dict[str, Any], seen: dict[str, Any] | None = None) -> WorkSettings:
    """Refuses to change a setting that no longer has the value in `seen`."""
    if unknown := set(changes) - set(WorkSettings.model_fields):
        raise InputError(f"There is no setting {min(unknown)!r}. They are: {', '.join(WorkSettings.model_fields)}.")
    with project.store.write() as db:
        before, after = read_settings(db, project), change_settings(db, project, seen, **changes)
    if before.queue_order != after.queue_order:
        ordering.reorder(project, after)
    return after
