"""A taxonomy as it is declared: exclusive categories, the genres under them, and sub-genres of any depth."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field

from imagine.batch import Batch
from imagine.books.book import Book
from imagine.config import FrozenModel
from imagine.taxonomies.tree import LabelTree, Node


class Category(FrozenModel):
    id: str = Field(max_length=64)
    definition: str = ""


class Genre(FrozenModel):
    id: str = Field(min_length=1, max_length=200)
    name: str = Field(min_length=1)
    definition: str = ""
    categories: tuple[str, ...] = Field((), description="none means all")
    codes: dict[str, str] = Field({}, description="by scheme, such as bisac or thema")
    bisac: dict[str, str] = Field({}, description="a top-level BISAC heading for each category")


class Subgenre(Genre):
    parent: str = Field(description="the id of a genre or a sub-genre; it stands under every node with that id")


class Taxonomy(FrozenModel):
    """A book has one category, one or more of its genres, and any of their sub-genres."""

    name: str
    max_genres: int = Field(6, ge=1)
    categories: tuple[Category, ...] = Field((Category(id=""),), min_length=1)
    genres: tuple[Genre, ...]
    subgenres: tuple[Subgenre, ...] = ()

    @cached_property
    def tree(self) -> LabelTree:
        children = defaultdict(list)
        for subgenre in self.subgenres:
            children[subgenre.parent].append(subgenre)
        nodes = [Node((id_,), (id_,), -1, column, {}) for column, id_ in enumerate(self.category_ids)]
        columns: dict[tuple[str, ...], int] = {
            (genre.id,): column for column, genre in enumerate(self.genres, len(nodes))
        }
        for index, parent in enumerate(nodes):  # also visits the nodes that it appends
            for child in children[parent.ids[-1]] if parent.level else self.genres:
                if (not child.categories or parent.ids[0] in child.categories) and child.id not in parent.ids[1:]:
                    ids = (*parent.ids, child.id)
                    column = columns.setdefault(ids[1:], len(self.categories) + len(columns))
                    nodes.append(Node(ids, (*parent.names, child.name), index, column, child.codes))
        return LabelTree(nodes)

    @property
    def has_categories(self) -> bool:
        return self.category_ids != ("",)

    @cached_property
    def category_ids(self) -> tuple[str, ...]:
        return tuple(category.id for category in self.categories)

    @cached_property
    def definitions(self) -> dict[str, str]:
        """By id."""
        entries: list[Category | Genre] = [*self.categories, *self.genres, *self.subgenres]
        return {entry.id: entry.definition for entry in entries}

    def genres_of(self, category: str) -> list[Genre]:
        return [genre for genre in self.genres if not genre.categories or category in genre.categories]

    @cached_property
    def _genre_names(self) -> dict[str, str]:
        return {genre.id: genre.name for genre in self.genres}

    def names(self, genre_ids: Iterable[str]) -> list[str]:
        return [self._genre_names[genre] for genre in genre_ids]

    def locate(self, category: str, genres: Iterable[str], subgenres: Iterable[str] | None = None) -> list[int]:
        """The nodes of a book's labels as a file gives them: the category may stand among the genres, and commas may part them."""
        tree = self.tree

        def split(labels: Iterable[str]) -> list[str]:
            parts = (part for label in labels for part in ([label] if tree.find(label) else label.split(",")))
            return list(filter(None, map(str.strip, parts)))

        parts = split(genres)
        categories = [part for part in parts if 0 <= max(tree.find(part), default=-1) < tree.category_count]
        return tree.locate(
            tree.find_category(category or "".join(categories[:1])),
            [part for part in parts if part not in categories],
            split(subgenres or ()) if self.subgenres else (),
        )

    def resolve(self, category: str, genres: Iterable[str]) -> tuple[str, list[str]]:
        """Labels from a file -> the ids of the category and the genres."""
        root, *nodes = (self.tree.nodes[index] for index in self.locate(category, genres))
        return root.ids[0], [node.ids[1] for node in nodes if node.level == 1]

    def labelled(self, book: Book) -> Book:
        """The book, with its labels spelled as here: the genres in `genres`, and all below them in `subgenres`."""
        root, *nodes = (self.tree.nodes[index] for index in self.locate(book.category, book.genres, book.subgenres))
        below = [self.tree.column_names[node.column] for node in nodes if node.level > 1]
        return replace(
            book,
            category=root.name,
            genres=[node.name for node in nodes if node.level == 1],
            subgenres=below or (None if book.subgenres is None else ()),
        )

    def extends(self, other: Self) -> bool:
        """Whether this is `other`, or an edit of it: it has the same categories, and most of its genres are there too."""
        shared = self._genre_names.keys() & other._genre_names.keys()
        return self.category_ids == other.category_ids and 2 * len(shared) > len(self.genres)

    def with_subgenres_of(self, other: Self) -> Taxonomy:
        """If this taxonomy stops at its genres: the same, with the sub-genres that `other` has under them."""
        return self if self.subgenres else Taxonomy.model_validate(self.model_dump() | {"subgenres": other.subgenres})


@dataclass
class Labels(Batch):
    """Books' true labels. Both arrays are `[books, nodes]`."""

    true: np.ndarray
    known: np.ndarray  # False below the genres for a book that was labelled no deeper

    @classmethod
    def of(cls, books: Sequence[Book], taxonomy: Taxonomy) -> Labels:
        tree, true = taxonomy.tree, np.zeros((len(books), len(taxonomy.tree)), bool)
        for row, book in enumerate(books):
            true[row, taxonomy.locate(book.category, book.genres, book.subgenres)] = True
        deep = np.array([book.subgenres is not None for book in books], bool) | true[:, tree.level > 1].any(1)
        return cls(true, deep[:, None] | (tree.level <= 1))

    @property
    def category(self) -> np.ndarray:
        return self.true.argmax(1)
