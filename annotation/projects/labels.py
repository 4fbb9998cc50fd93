"""A book's labels as the store keeps them: a category's id, and the keys of its nodes, sorted and joined by "|".

A node's key is its ids from the genre down, joined by tabs, so a genre's key is its id. A node's ancestors are always
among the keys. Each distinct set is one row of `label_set`, which answers, rulings and final labels refer to.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, bindparam, select

from annotation.projects.project import Project
from annotation.store.schema import label_set
from imagine.errors import InputError
from imagine.files import digest
from imagine.taxonomies.taxonomy import Taxonomy
from imagine.taxonomies.tree import PATH_SEPARATOR, LabelTree

KEY_SEPARATOR = "\t"  # no id can hold one

_FIND = select(label_set.c.id).where(
    label_set.c.project_id == bindparam("project_id"), label_set.c.digest == bindparam("digest")
)


class StoredLabels(NamedTuple):
    category: str
    genres: str

    @property
    def digest(self) -> str:
        return digest(*self)


NO_LABELS = StoredLabels("", "")


def node_keys(genres: str | None) -> list[str]:
    """The keys of the nodes at every depth."""
    return genres.split("|") if genres else []


def genre_ids(genres: str | None) -> list[str]:
    """Only the genres, without the nodes below them."""
    return [key for key in node_keys(genres) if KEY_SEPARATOR not in key]


def leaf_keys(genres: str | None) -> list[str]:
    """Only the nodes that have none of their children among the labels."""
    parents = {key.rpartition(KEY_SEPARATOR)[0] for key in node_keys(genres)}
    return [key for key in node_keys(genres) if key not in parents]


@lru_cache(maxsize=16)
def names_by_key(tree: LabelTree) -> dict[str, str]:
    """Each node's name, or its path where another node has the same name."""
    return {KEY_SEPARATOR.join(node.ids[1:]): tree.column_names[node.column] for node in tree.nodes if node.level}


def find_key(tree: LabelTree, node: str) -> str:
    """The key of the one node that a key, an id, a name or a path means. Of namesakes, it is the one nearest the root."""
    if node in names_by_key(tree):
        return node
    if not (found := [tree.nodes[index] for index in tree.find(node, 1) if tree.level[index]]):
        raise InputError(f"{node.replace(KEY_SEPARATOR, PATH_SEPARATOR)!r} is not in the taxonomy.")
    paths = {KEY_SEPARATOR.join(own.ids[1:]): own.names[1:] for own in found if own.level == found[0].level}
    if len(paths) > 1:
        meant = " or ".join(repr(PATH_SEPARATOR.join(names)) for names in list(paths.values())[:2])
        raise InputError(f"{node!r} may mean {meant}. Write one of these.")
    return next(iter(paths))


def genre_names(taxonomy: Taxonomy, genres: str | None) -> list[str]:
    return taxonomy.names(genre_ids(genres))


def subgenre_names(taxonomy: Taxonomy, genres: str | None) -> list[str]:
    """The names of all nodes below the genres."""
    return [names_by_key(taxonomy.tree)[key] for key in node_keys(genres) if KEY_SEPARATOR in key]


def node_names(taxonomy: Taxonomy, genres: str | None) -> list[str]:
    return genre_names(taxonomy, genres) + subgenre_names(taxonomy, genres)


def nodes_of(tree: LabelTree, labels: StoredLabels) -> list[int]:
    """The nodes' positions in the tree, without the category's."""
    return [tree.index[labels.category, *key.split(KEY_SEPARATOR)] for key in node_keys(labels.genres)]


def labels_of(tree: LabelTree, nodes: Iterable[int]) -> StoredLabels:
    """From positions in the tree, at least one, and all in one category."""
    root, *below = (tree.nodes[index] for index in sorted({above for node in nodes for above in tree.ancestry(node)}))
    return StoredLabels(root.ids[0], "|".join(sorted(KEY_SEPARATOR.join(node.ids[1:]) for node in below)))


def validate_labels(
    taxonomy: Taxonomy,
    category: str,
    genres: Iterable[str],
    subgenres: Iterable[str] | None = None,
    any_number: bool = False,
) -> StoredLabels:
    """From keys, or from names as a file gives them. Refuses labels outside the tree, and more genres than a person may give."""
    tree, genres = taxonomy.tree, list(genres)
    nodes = [tree.index.get((category, *key.split(KEY_SEPARATOR)), -1) for key in genres]
    if subgenres or min(nodes, default=-1) < 0:
        nodes = taxonomy.locate(category, [key.replace(KEY_SEPARATOR, " > ") for key in genres], subgenres)
    labels = labels_of(tree, nodes)
    if (count := len(genre_ids(labels.genres))) > taxonomy.max_genres and not any_number:
        raise InputError(
            f"A book takes at most {taxonomy.max_genres} genre{'s' * (taxonomy.max_genres > 1)}, not {count}."
        )
    return labels


def labels_id(db: Connection, project: Project, labels: StoredLabels) -> int:
    """The row of `label_set`, which is added if it is new. Equal labels may have several rows: compare their text."""
    key = {"project_id": project.id, "digest": labels.digest}
    insert = label_set.insert().returning(label_set.c.id)
    return db.scalar(_FIND, key) or db.execute(insert, key | labels._asdict()).scalar_one()


def with_labels(table: Table) -> Select[Any]:
    """The table's columns, and the `category` and `genres` that its `labels_id` stands for."""
    return select(table, label_set.c.category, label_set.c.genres).join_from(table, label_set)


def rewrite_labels(db: Connection, project: Project, change: Callable[[StoredLabels], StoredLabels]) -> bool:
    """Changes every stored label of the project, as after a node was moved. If any did change, which it returns,
    final labels need computing again."""
    changed = False
    for row in db.execute(select(label_set).filter_by(project_id=project.id)).all():
        if row.genres and (new := change(old := StoredLabels(row.category, row.genres))) != old:
            values = new._asdict() | {"digest": None, "original": row.original or "|".join(old)}
            db.execute(label_set.update().filter_by(id=row.id).values(values))
            changed = True
    return changed
