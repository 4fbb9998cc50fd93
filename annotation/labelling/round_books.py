"""Choosing the books of a round: by filter, import or earlier round, and then perhaps a random sample."""

import random
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection, select

from annotation.agreement.by_round import round_row
from annotation.books.filters import STATUSES, Filter, find_ids
from annotation.errors import NotFoundError
from annotation.labelling.answers import Id
from annotation.projects.labels import find_key, names_by_key
from annotation.projects.project import Project
from annotation.scheme import current_taxonomy
from annotation.store.schema import book_import, round_book
from imagine.config import FrozenModel
from imagine.errors import InputError

ROUND_STATUSES = tuple(status for status in STATUSES if status != "removed")
_ALL = 2**31 - 1


class Selection(FrozenModel):
    """The books that meet all the given conditions."""

    search: str = Field(default="", max_length=200)
    status: str = Field(default="", description=f"one of: {', '.join(ROUND_STATUSES)}")
    category: str = Field(default="", max_length=200, description="of the final labels")
    genre: str = Field(default="", max_length=2000, description="a node of any depth among the final labels")
    import_id: Id | None = None
    round_id: Id | None = Field(default=None, description="the books of an earlier round")
    books: Annotated[list[Id], Field(max_length=10_000)] | None = None
    sample: int | None = Field(default=None, ge=1, description="so many of them, drawn at random")
    seed: int | None = Field(default=None, description="repeats a draw")


def select_books(db: Connection, project: Project, wanted: Selection) -> tuple[list[int], str]:
    """The books' ids, and how they were chosen in words."""
    if wanted.status not in {"", *ROUND_STATUSES}:
        raise InputError(f"The status must be one of: {', '.join(ROUND_STATUSES)}.")
    tree = current_taxonomy(db, project).tree
    genre = wanted.genre and find_key(tree, wanted.genre)
    chosen = Filter(wanted.search, wanted.status, wanted.category, genre, wanted.books, wanted.import_id)
    found = set(find_ids(db, project, chosen, _ALL))
    words: list[Any] = [wanted.books and "from a given list"]
    if wanted.round_id:
        words.append(f"of the round “{round_row(db, project, wanted.round_id).name}”")
        found &= set(db.scalars(select(round_book.c.book_id).filter_by(round_id=wanted.round_id)))
    if wanted.import_id:
        if not (file := db.scalar(select(book_import.c.file).filter_by(project_id=project.id, id=wanted.import_id))):
            raise NotFoundError(f"There is no import {wanted.import_id}.")
        words.append(f"from {file}")
    labels = " and ".join(filter(None, [wanted.category, genre and names_by_key(tree)[genre]]))
    words += [
        wanted.search and f"matching “{wanted.search}”",
        labels and f"labelled {labels}",
        wanted.status and f"with the status “{wanted.status}”",
    ]
    described = ", ".join(filter(None, words)) or "of the project"
    if not wanted.sample or wanted.sample >= len(found):
        return sorted(found), f"all books {described}"
    sample = random.Random(wanted.seed).sample(sorted(found), wanted.sample)
    return sorted(sample), f"a random sample of the {len(found):,} books {described}"
