"""Which of a project's model versions is live."""

from pathlib import Path

from annotation.errors import ConflictError, NotFoundError
from annotation.projects.project import Project
from imagine.model.registry import live_folder, make_live, previous_folder, versions


def _version_in(project: Project, folder: Path | None) -> str:
    return next((version for version, (own, _) in versions(project.models_folder).items() if own == folder), "")


def live_version(project: Project) -> str:
    return _version_in(project, live_folder(project.models_folder))


def previous_version(project: Project) -> str:
    """The one that was live before, or ""."""
    return _version_in(project, previous_folder(project.models_folder))


def switch(project: Project, version: str, replaces: str | None = None) -> None:
    """Refused if `replaces`, the live version that was seen, is no longer live."""
    if version not in versions(project.models_folder):
        raise NotFoundError("There is no such model version.")
    if replaces is not None and (live := live_version(project)) not in {replaces, version}:
        raise ConflictError(f"{live} went live after you last looked. Nothing was changed.")
    make_live(version, project.models_folder)
