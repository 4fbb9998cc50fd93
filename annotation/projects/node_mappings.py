"""Whether a project has a scheme of its own, and which shipped labels an admin has chosen to stand for its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from annotation.errors import ConflictError, NotFoundError
from annotation.projects.project import Project
from annotation.scheme import current_taxonomy
from annotation.store.database import upsert
from annotation.store.schema import node_mapping
from imagine.environment import SHIPPED
from imagine.files import digest
from imagine.model.manifest import ChosenLabels, Manifest, read_manifest
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.taxonomies.tree import NodeIds

if TYPE_CHECKING:
    from imagine.inference.gated_model import GatedModel

SEPARATOR = "\t"  # between the ids of a node's path, where it is kept as text


@dataclass(frozen=True)
class OwnScheme:
    taxonomy: Taxonomy
    chosen: ChosenLabels = ()

    @property
    def identity(self) -> str:
        return digest(self.taxonomy.model_dump_json(), str(self.chosen))

    def adapt(self, model: GatedModel, keep: bool = True) -> GatedModel:
        """`model`, answering in this scheme. Without `keep`, nothing of the scheme is written to disk."""
        from imagine.own_scheme.bundle import model_for_taxonomy

        return model_for_taxonomy(self.taxonomy, model, self.chosen, keep)


def chosen_labels(db: Connection, project: Project) -> ChosenLabels:
    rows = db.execute(select(node_mapping.c.node, node_mapping.c.shipped).filter_by(project_id=project.id))
    return tuple(sorted((tuple(node.split(SEPARATOR)), tuple(map(tuple, shipped))) for node, shipped in rows))


def own_scheme(db: Connection, project: Project, model: Manifest) -> OwnScheme | None:
    """The project's, unless `model` is an ordinary one that answers in its taxonomy."""
    taxonomy = current_taxonomy(db, project)
    return (
        OwnScheme(taxonomy, chosen_labels(db, project)) if model.base or not taxonomy.extends(model.taxonomy) else None
    )


def choose_labels(project: Project, node: NodeIds, shipped: Sequence[NodeIds] | None, seen: str | None = None) -> None:
    """With None, they are found by the node's description again. `seen` is the `identity` of the scheme as it was shown."""
    known = read_manifest(SHIPPED).taxonomy.tree.index
    if unknown := [ids for ids in shipped or () if ids not in known]:
        raise NotFoundError(f"The shipped model has no label {' > '.join(unknown[0])!r}.")
    with project.store.write() as db:
        scheme = OwnScheme(current_taxonomy(db, project), before := chosen_labels(db, project))
        if node not in scheme.taxonomy.tree.index:
            raise NotFoundError(f"The project's taxonomy has no node {node[-1]!r}.")
        if dict(before).get(node) == (None if shipped is None else tuple(shipped)):
            return
        if seen and seen != scheme.identity:
            raise ConflictError("Nothing was saved: the scheme or its labels were changed while you were editing.")
        key = {"project_id": project.id, "node": SEPARATOR.join(node)}
        db.execute(node_mapping.delete().filter_by(**key))
        upsert(db, node_mapping, [] if shipped is None else [key | {"shipped": list(shipped)}])
