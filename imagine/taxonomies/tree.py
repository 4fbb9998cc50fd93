"""A taxonomy's nodes in one numbered list, with the index arrays that losses, thresholds and metrics work on."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from imagine.errors import InputError

PATH_SEPARATOR = " > "
NodeIds = tuple[str, ...]  # from the category down


@lru_cache(maxsize=4096)
def exact_key(name: str) -> str:
    """A name without its letter case and repeated spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=4096)
def loose_key(name: str) -> str:
    """A name's letters, digits and vowel signs alone, so that "Sci-Fi and Fantasy" finds "Sci-Fi & Fantasy"."""
    return "".join(char for char in exact_key(name).replace(" and ", "") if unicodedata.category(char)[0] in "LMN")


@dataclass(frozen=True)
class Node:
    """`ids` and `names` run from the category down. A taxonomy without categories has one, whose id is ""."""

    ids: tuple[str, ...]
    names: tuple[str, ...]
    parent: int  # -1 for a category
    column: int  # in tables of label statistics, where a genre under several categories has one
    codes: Mapping[str, str]

    @property
    def level(self) -> int:
        """0 for a category, 1 for a genre, and more for sub-genres."""
        return len(self.ids) - 1

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def path(self) -> list[str]:
        return [name for name in self.names if name]


class LabelTree:
    """Nodes are numbered level by level, so the categories come first and a parent comes before its children."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.index = {node.ids: index for index, node in enumerate(nodes)}
        self.parent: np.ndarray = np.array([node.parent for node in nodes])
        self.column: np.ndarray = np.array([node.column for node in nodes])
        self.level: np.ndarray = np.array([node.level for node in nodes])
        self.category: np.ndarray = np.array([self.index[node.ids[:1]] for node in nodes])
        self.levels = [slice(*np.searchsorted(self.level, [k, k + 1]).tolist()) for k in range(nodes[-1].level + 1)]
        self.categories, self.genres = self.levels[:2]
        self.below_categories = slice(self.genres.start, None)
        self.category_count: int = self.categories.stop
        self.column_count = int(self.column.max()) + 1
        self.column_level: np.ndarray = np.zeros(self.column_count, int)
        self.column_level[self.column] = self.level

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def children(self) -> dict[int, list[int]]:
        children = defaultdict(list)
        for index, node in enumerate(self.nodes):
            children[node.parent].append(index)
        return children

    @cached_property
    def column_names(self) -> list[str]:
        """Each column's name, or its path below the category where two columns share the name."""
        nodes = dict(sorted({node.column: node for node in self.nodes}.items())).values()
        uses = Counter(node.name for node in nodes)
        return [node.name if uses[node.name] == 1 else PATH_SEPARATOR.join(node.names[1:]) for node in nodes]

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """`[..., nodes]` -> `[..., columns]`: the largest value among each column's nodes."""
        order = np.argsort(self.column, kind="stable")
        starts = np.searchsorted(self.column[order], np.arange(self.column_count))
        return np.maximum.reduceat(values[..., order], starts, axis=-1)

    def ancestry(self, index: int) -> list[int]:
        """The node and its ancestors, the category first."""
        ids = self.nodes[index].ids
        return [self.index[ids[: level + 1]] for level in range(len(ids))]

    def positions_in(self, other: LabelTree) -> np.ndarray:
        """For each node, the position of the node with the same ids in `other`, or -1."""
        return np.array([other.index.get(node.ids, -1) for node in self.nodes])

    @cached_property
    def _spellings(self) -> tuple[dict[str, list[int]], ...]:
        by_id, by_name, loose = tables = tuple(defaultdict[str, list[int]](list) for _ in range(3))
        for index, node in enumerate(self.nodes):
            by_id[node.ids[-1]].append(index)
            for table, key in ((by_name, exact_key), (loose, loose_key)):
                for spelling in {key(node.ids[-1]), key(node.name)} - {""}:
                    table[spelling].append(index)
        return tables

    def find(self, label: str, first_level: int = 0) -> list[int]:
        """The nodes that a name, an id or a path such as "Romance > Historical" may mean. The closest spelling wins."""
        for table, key in zip(self._spellings, (label, exact_key(label), loose_key(label)), strict=True):
            if found := [index for index in table.get(key, ()) if self.level[index] >= first_level]:
                return found
        above, separator, name = label.rpartition(PATH_SEPARATOR.strip())
        parents = self.find(above.strip()) if separator and above.count(separator) < len(self.levels) else []
        return [index for index in self.find(name.strip()) if self.parent[index] in parents] if parents else []

    def find_category(self, name: str) -> int:
        ids = [node.ids[0] for node in self.nodes[self.categories]]
        found = [0] if ids == [""] else [index for index in self.find(name) if index < len(ids)]
        if len(found) != 1:
            raise InputError(f"The category must be {' or '.join(ids)}{f', not {name!r}' if name else ''}.")
        return found[0]

    def locate(self, category: int, genres: Iterable[str], subgenres: Iterable[str] = ()) -> list[int]:
        """The nodes that a book's labels name, with their ancestors. Refuses a label that is not in the tree.

        Of the nodes that share a name, a label means those whose parent is also named, or else the only one nearest the root.
        """
        labels = [(label, self._candidates(label, category, 1)) for label in genres]
        labels += [(label, self._candidates(label, category, 2)) for label in subgenres]
        if not labels:
            raise InputError("At least one genre is needed.")
        named = {category}
        for label, found in sorted(labels, key=lambda entry: (len(entry[1]) > 1, entry[1])):
            meant = [index for index in found if self.parent[index] in named]
            if len({self.parent[index] for index in meant}) < len(meant):  # "C" for both "C++" and "C#"
                meant = []
            meant = meant or [index for index in found if self.level[index] == self.level[found[0]]]
            if len(meant) > 1 and len({self.parent[index] for index in meant} & named) < len(meant):
                paths = (repr(PATH_SEPARATOR.join(self.nodes[index].names[1:])) for index in meant[:2])
                raise InputError(f"{label!r} may mean {' or '.join(paths)}. Write one of these.")
            named.update(ancestor for index in meant for ancestor in self.ancestry(index))
        return sorted(named)

    def _candidates(self, label: str, category: int, first_level: int) -> list[int]:
        kind = "genre" if first_level == 1 else "sub-genre"
        if not (found := self.find(label, first_level)):
            raise InputError(f"{label!r} is not a {kind} of the taxonomy.")
        if not (found := [index for index in found if self.category[index] == category]):
            raise InputError(f"{label!r} is not a {self.nodes[category].name} {kind}.")
        return found
