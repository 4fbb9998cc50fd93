"""The model that answers in a project's taxonomy."""

from pathlib import Path

from annotation.projects.node_mappings import own_scheme
from annotation.projects.project import Project
from imagine.inference.gated_model import GatedModel
from imagine.model.registry import live_folder
from imagine.own_scheme.bundle import load_servable_model


def project_model(project: Project, folder: Path | None = None) -> GatedModel:
    """By default from the live bundle. A project with its own scheme has a model even before it has a bundle."""
    model = load_servable_model(folder or live_folder(project.models_folder))
    with project.store.read() as db:
        scheme = own_scheme(db, project, model.manifest)
    return scheme.adapt(model) if scheme else model
