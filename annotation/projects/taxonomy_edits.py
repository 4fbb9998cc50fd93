"""Adding, renaming, moving, merging and retiring the nodes of a project's taxonomy. Stored labels follow."""

import re
from collections import Counter
from itertools import count
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import func, select

from annotation.consensus.final import refresh_for_viewing
from annotation.errors import ConflictError, NodesInUseError
from annotation.projects.labels import KEY_SEPARATOR, NO_LABELS, StoredLabels, find_key, leaf_keys, node_keys
from annotation.projects.project import Project
from annotation.scheme import current_scheme, set_taxonomy, taxonomy_toml
from annotation.store.database import upsert
from annotation.store.schema import final, label_set, node_mapping
from imagine.books.book import storable
from imagine.config import FrozenModel
from imagine.errors import InputError
from imagine.taxonomies.reading import load_taxonomy
from imagine.taxonomies.taxonomy import Subgenre, Taxonomy
from imagine.taxonomies.tree import exact_key

IdPath = tuple[str, ...]  # ids from the genre down
Place = tuple[str | None, str]  # the parent's id, none for a genre, and the node's own


class Edit(FrozenModel):
    """A node is named by its key, its id, its name or its path, such as "Romance > Historical Romance"."""

    action: Literal["add", "rename", "move", "merge", "retire"]
    node: str = Field(default="", max_length=2000, description="for `add` the parent, or nothing for a new genre")
    target: str = Field(
        "", max_length=2000, description="the new parent, or nothing for the top; or the node to merge into"
    )
    name: str = Field(default="", max_length=300, description="for `add` and `rename`")
    definition: str | None = Field(default=None, max_length=10_000, description="for `add` and `rename`; none keeps it")


def place_of(path: IdPath) -> Place:
    return (path[-2] if len(path) > 1 else None), path[-1]


def declared(taxonomy: Taxonomy) -> dict[Place, Any]:
    """The entry of each genre and sub-genre."""
    return {(getattr(entry, "parent", None), entry.id): entry for entry in (*taxonomy.genres, *taxonomy.subgenres)}


class _Draft:
    """A taxonomy that is being edited, and where the labels of its old nodes go."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.before = taxonomy
        self.entries = {place: entry.model_dump(exclude={"parent"}) for place, entry in declared(taxonomy).items()}
        self.destinations: dict[Place, IdPath | None] = {}  # none: the labels end at the parent

    def path(self, name: str) -> IdPath:
        return tuple(find_key(self.before.tree, name).split(KEY_SEPARATOR)) if name else ()

    def name(self, path: IdPath) -> str:
        return self.entries[place_of(path)]["name"]

    def categories(self, path: IdPath) -> list[str]:
        return [own for own in self.before.category_ids if (own, *path) in self.before.tree.index]

    def namesake(self, parent: IdPath, *spellings: str) -> IdPath | None:
        """The child of `parent` that has one of these as its id or name."""
        wanted, above = set(map(exact_key, spellings)), parent[-1] if parent else None
        for (own_parent, id_), entry in self.entries.items():
            if own_parent == above and wanted & {exact_key(id_), exact_key(entry["name"])}:
                return (*parent, id_)
        return None

    def write(self, path: IdPath, name: str, definition: str | None) -> None:
        """Renames the node, or adds it."""
        if not (name := " ".join(storable(name).split())):
            raise InputError("The name is empty.")
        if "|" in name:
            raise InputError("A name cannot have a |.")
        if self.namesake(path[:-1], name) not in {None, path}:
            raise InputError(f"There is a “{name}” in this place already.")
        entry = self.entries.setdefault(place_of(path), {"id": path[-1], "categories": ()})
        entry |= {"name": name} | ({} if definition is None else {"definition": storable(definition).strip()})

    def add(self, parent: IdPath, name: str, definition: str | None) -> None:
        used = {exact_key(spelling) for entry in self.entries.values() for spelling in (entry["id"], entry["name"])}
        stem = re.sub(r"[\W_]+", "-", exact_key(name)).strip("-")[:100] or "node"
        ids = (stem + f"-{number}" * (number > 1) for number in count(1))
        self.write((*parent, next(id_ for id_ in ids if id_ not in used)), name, definition)

    def move(self, path: IdPath, parent: IdPath) -> None:
        if parent == path[:-1]:
            raise InputError(f"“{self.name(path)}” is there already.")
        if self.namesake(parent, path[-1], self.name(path)):
            raise InputError(f"There is a “{self.name(path)}” in that place already. Merge the two instead.")
        self._copy(path, parent)
        del self.entries[place_of(path)]
        self.destinations[place_of(path)] = (*parent, path[-1])

    def merge(self, path: IdPath, target: IdPath) -> None:
        """Its children go to the target, and are merged with those of the same name."""
        self._check_categories(path, target)
        del self.entries[place_of(path)]
        self.destinations[place_of(path)] = target
        for (parent, id_), entry in list(self.entries.items()):
            if parent == path[-1] != target[-1]:
                if namesake := self.namesake(target, id_, entry["name"]):
                    self.merge((*path, id_), namesake)
                else:
                    self._copy((*path, id_), target)

    def retire(self, path: IdPath) -> None:
        del self.entries[place_of(path)]
        self.destinations[place_of(path)] = None

    def _check_categories(self, path: IdPath, target: IdPath) -> None:
        if not set(own := self.categories(path)) & set(self.categories(target)):
            raise InputError(
                f"“{self.name(path)}” is only for {' and '.join(own)}, which “{self.name(target)}” is not for."
            )

    def _copy(self, path: IdPath, parent: IdPath) -> None:
        """The node stays within the categories that it had."""
        self._check_categories(path, parent)
        categories = self.categories(path)
        limits = {"categories": categories} if len(categories) < len(self.before.categories) else {}
        self.entries[place_of((*parent, path[-1]))] = self.entries[place_of(path)] | limits

    def taxonomy(self) -> Taxonomy:
        """Without the nodes whose parent is gone."""
        entries = self.entries
        while True:
            ids = {None, *(id_ for _, id_ in entries)}
            if all(parent in ids for parent, _ in entries):
                break
            entries = {place: entry for place, entry in entries.items() if place[0] in ids}
        genres = [entry for (parent, _), entry in entries.items() if parent is None]
        if len(genres) < 2:
            raise InputError("A taxonomy needs at least two genres.")
        subgenres = [entry | {"parent": parent} for (parent, _), entry in entries.items() if parent is not None]
        return Taxonomy.model_validate(self.before.model_dump() | {"genres": genres, "subgenres": subgenres})

    def follow(self, labels: StoredLabels) -> StoredLabels:
        """A node implies its ancestors, so only the deepest nodes are carried over."""
        paths = [self.destination(tuple(key.split(KEY_SEPARATOR))) for key in leaf_keys(labels.genres)]
        keys = {KEY_SEPARATOR.join(path[: depth + 1]) for path in paths for depth in range(len(path))}
        return StoredLabels(labels.category, "|".join(sorted(keys))) if keys else NO_LABELS

    def destination(self, path: IdPath) -> IdPath:
        for depth in range(len(path), 0, -1):
            if (place := place_of(path[:depth])) in self.destinations:
                new = self.destinations[place]
                return path[: depth - 1] if new is None else new + path[depth:]
        return path


def edit_taxonomy(project: Project, edit: Edit, replaces: int | None = None) -> int:
    """Returns the new version. Refused if `replaces`, the version that was on the screen, is no longer the latest."""
    version, draft = _start(project, replaces)
    path, target = draft.path(edit.node), draft.path(edit.target)
    if not path and edit.action != "add":
        raise InputError(f"Name the node to {edit.action}.")
    if edit.action == "add":
        draft.add(path, edit.name, edit.definition)
    elif edit.action == "rename":
        draft.write(path, edit.name or draft.name(path), edit.definition)
    elif edit.action == "retire":
        draft.retire(path)
    elif path[-1] in target and not (edit.action == "merge" and path[-1] == target[-1] and path != target):
        raise InputError(f"“{draft.name(path)}” cannot go into itself, or into a node under it.")
    elif edit.action == "move":
        draft.move(path, target)
    elif not target:
        raise InputError("Name the node to merge into.")
    else:
        draft.merge(path, target)
    try:
        saved = set_taxonomy(project, taxonomy_toml(draft.taxonomy()), version, draft.follow)
    except NodesInUseError as error:
        raise InputError(
            "Nothing was changed: books have this label in a category that the new place is not for. "
            "Allow that category there first, in the TOML."
        ) from error
    _move_mappings(project, draft)
    return saved


def _move_mappings(project: Project, draft: _Draft) -> None:
    """An admin's choice of the shipped labels that stand for a node goes with the node, or ends with it."""
    with project.store.write() as db:
        for row in db.execute(select(node_mapping).filter_by(project_id=project.id)).all():
            category, *path = row.node.split(KEY_SEPARATOR)
            if (new := draft.destination(tuple(path))) != tuple(path):
                db.execute(node_mapping.delete().filter_by(project_id=project.id, node=row.node))
                moved = row._asdict() | {"node": KEY_SEPARATOR.join((category, *new))}
                upsert(db, node_mapping, [moved] if new[-1:] == (path[-1],) else [], replace=False)


def _start(project: Project, replaces: int | None) -> tuple[int, _Draft]:
    with project.store.read() as db:
        scheme = current_scheme(db, project)
    if replaces not in {None, scheme.taxonomy_id}:
        raise ConflictError(f"Nothing was changed: version {scheme.taxonomy_id} was saved while you were editing.")
    return scheme.taxonomy_id, _Draft(scheme.taxonomy)


def included_subgenres(taxonomy: Taxonomy) -> list[Subgenre]:
    """For a project with the included genres and none of their sub-genres yet, those that fit under its genres."""
    included, index = load_taxonomy(), taxonomy.tree.index
    if {entry.id for entry in taxonomy.subgenres} & {entry.id for entry in included.subgenres}:
        return []
    fitting = {node.ids[1:] for node in included.tree.nodes if node.ids[:2] in index}
    return [entry for entry in included.subgenres if (entry.parent, entry.id) in fitting]


def add_included_subgenres(project: Project, replaces: int | None = None) -> int:
    """Returns the new version. Earlier answers stay as they are, and count as labelled no deeper than their genres."""
    version, draft = _start(project, replaces)
    if not (subgenres := included_subgenres(draft.before)):
        raise InputError("This taxonomy has the included sub-genres already, or none of the included genres.")
    for entry in subgenres:
        if not draft.namesake((entry.parent,), entry.id, entry.name):
            draft.entries[entry.parent, entry.id] = entry.model_dump(exclude={"parent"})
    return set_taxonomy(project, taxonomy_toml(draft.taxonomy()), version)


def node_usage(project: Project) -> Counter[str]:
    """By key, the number of books whose final labels have the node."""
    refresh_for_viewing(project)
    books = select(func.count()).where(final.c.labels_id == label_set.c.id).scalar_subquery()
    usage = Counter[str]()
    with project.store.read() as db:
        for genres, number in db.execute(select(label_set.c.genres, books).filter_by(project_id=project.id)):
            for key in node_keys(genres):
                usage[key] += number
    return usage
