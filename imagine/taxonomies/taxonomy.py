"""The hierarchy of labels, read from a TOML file. One without categories is flat."""

import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, model_validator

from imagine.books.book import Book
from imagine.config import FrozenModel
from imagine.errors import InputError, first_problem
from imagine.files import read_text

BUILT_IN = Path(__file__).parent


@lru_cache(maxsize=4096)
def spelling_key(name: str) -> str:
    """What is left of a name without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold().replace(" and ", "")))


class Category(FrozenModel):
    id: str = Field(max_length=64)
    definition: str = ""


class Genre(FrozenModel):
    id: str = Field(pattern=r"^[\w-]{1,64}$")
    name: str = Field(pattern=r"^[^|;]+$")
    definition: str = ""
    categories: tuple[str, ...] = Field((), description="none means all")
    bisac: dict[str, str] = {}


class Taxonomy(FrozenModel):
    name: str
    max_genres: int = Field(6, ge=1)
    categories: tuple[Category, ...] = Field((Category(id=""),), min_length=1)
    genres: tuple[Genre, ...] = Field(min_length=2)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        owners: dict[str, int] = {}
        for index, genre in enumerate(self.genres):
            for spelling in (genre.id, genre.name):
                if owners.setdefault(spelling_key(spelling), index) != index:
                    raise ValueError(f"two genres are called {spelling!r}")
            if unknown := set(genre.categories) - set(self.category_ids):
                raise ValueError(f"{genre.name!r} names the unknown category {min(unknown)!r}")
        if len(set(map(spelling_key, self.category_ids))) < len(self.categories):
            raise ValueError("two categories have the same id")
        if empty := [category for category in self.category_ids if not self.genres_of(category)]:
            raise ValueError(f"the category {empty[0]!r} has no genre")
        return self

    @property
    def flat(self) -> bool:
        return self.category_ids == ("",)

    @cached_property
    def category_ids(self) -> tuple[str, ...]:
        return tuple(category.id for category in self.categories)

    @cached_property
    def positions(self) -> dict[str, int]:
        """A genre's place in `genres`, by the `spelling_key` of its name or id."""
        return {spelling_key(s): index for index, genre in enumerate(self.genres) for s in (genre.id, genre.name)}

    @cached_property
    def allowed(self) -> list[list[bool]]:
        """Whether each category has each genre."""
        return [[not g.categories or c in g.categories for g in self.genres] for c in self.category_ids]

    def genres_of(self, category: str) -> list[Genre]:
        row = self.allowed[self.category_ids.index(category)]
        return [genre for genre, allowed in zip(self.genres, row, strict=True) if allowed]

    def names(self, genre_ids: Iterable[str]) -> list[str]:
        return [self.genres[self.positions[spelling_key(genre)]].name for genre in genre_ids]

    def locate(self, category: str, genres: Iterable[str]) -> tuple[int, list[int]]:
        """The positions of a book's labels, however they are spelled. Refuses labels outside the hierarchy."""
        keys = [spelling_key(known) for known in self.category_ids]
        key = "" if self.flat else spelling_key(category)
        if key not in keys:
            found = f", not {category!r}" if category else ""
            raise InputError(f"The category must be {' or '.join(self.category_ids)}{found}.")
        row, columns = keys.index(key), set()
        for genre in genres:
            column = self.positions.get(spelling_key(genre))
            if column is None:
                raise InputError(f"{genre!r} is not a genre of the taxonomy.")
            if not self.allowed[row][column]:
                raise InputError(f"{genre!r} is not a {self.category_ids[row]} genre.")
            columns.add(column)
        if not columns:
            raise InputError("At least one genre is needed.")
        return row, sorted(columns)

    def resolve(self, category: str, genres: Iterable[str]) -> tuple[str, list[str]]:
        """Labels from a file -> a category and genre ids. The category may stand among the genres, and commas may part them."""
        known = {spelling_key(name) for name in self.category_ids}
        parts = [
            part.strip()
            for genre in genres
            for part in ([genre] if spelling_key(genre) in self.positions else genre.split(","))
        ]
        category = category or next((part for part in parts if spelling_key(part) in known), "")
        row, columns = self.locate(category, [part for part in parts if part and spelling_key(part) not in known])
        return self.category_ids[row], [self.genres[column].id for column in columns]

    def labelled(self, book: Book) -> Book:
        """The book, with its labels spelled as here."""
        category, genres = self.resolve(book.category, book.genres)
        return replace(book, category=category, genres=self.names(genres))


def parse_taxonomy(text: str) -> Taxonomy:
    try:
        return Taxonomy.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The taxonomy is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise InputError(f"The taxonomy is not valid: {first_problem(error.errors())}.") from error


def load_taxonomy(source: str | Path | None = None) -> Taxonomy:
    """The taxonomy in a file, or an included one by its name; by default the paper's."""
    path, included = Path(source or BUILT_IN / "books.toml"), {file.stem: file for file in BUILT_IN.glob("*.toml")}
    return parse_taxonomy(read_text(path if path.is_file() else included.get(str(source), path)))
