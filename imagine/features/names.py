"""What is known of authors and publishers: their graph vectors and their books' labels (paper, III-F4)."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor

from imagine.batch import Batch
from imagine.books.book import Book

_ROLE = re.compile(r"\([^()]*\)|,? (?:jr|sr|ph\.?d|m\.?d)\b\.?|^dr\.? ")
_COMPANY = re.compile(r"\b(?:the|inc|ltd|llc|limited|co|company|books?|press|publish\w*|publications?|group|and)\b")
_NOBODY = frozenset({"", "unknown", "anonymous", "various", "na", "none"})
_MIN_COVER_NAME = 8  # letters; shorter runs of words on a cover match authors by chance


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def name_hash(kind: str, name: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{kind}:{name}".encode(), digest_size=7).digest())


def author_keys(book: Book) -> list[int]:
    """One key for "J. K. Rowling", "JK ROWLING" and "Rowling, J.K."."""
    names = []
    for author in book.authors:
        family, _, rest = _ROLE.sub("", author.casefold()).partition(",")
        names.append(letters(rest.partition(",")[0] + family))
    return [name_hash("author", name) for name in dict.fromkeys(names) if name not in _NOBODY]


def publisher_keys(book: Book) -> list[int]:
    name = letters(_COMPANY.sub("", book.publisher.casefold()))
    return [] if name in _NOBODY else [name_hash("publisher", name)]


def cover_keys(text: str) -> list[int]:
    """Every run of up to four words on a cover, as if it were an author's name."""
    words = [letters(word) for word in text.split()]
    runs = {"".join(words[start : start + size]) for size in range(1, 5) for start in range(len(words))}
    return [name_hash("author", run) for run in sorted(runs) if len(run) >= _MIN_COVER_NAME]


@dataclass
class NameTable(Batch):
    """Names are kept as hashes. `counts` has, for each label column, how many of a name's `books` have that label."""

    keys: Tensor
    vectors: Tensor
    counts: Tensor
    books: Tensor

    @cached_property
    def rows(self) -> dict[int, int]:
        return {key: row for row, key in enumerate(self.keys.tolist())}

    def membership(self, names: Sequence[Iterable[int]]) -> csr_matrix:
        """`[books, names]`: 1 where a book has a name of this table."""
        rows = self.rows
        found = [[rows[key] for key in keys if key in rows] for keys in names]
        columns = np.array([row for book in found for row in book], dtype=np.int64)
        starts = np.cumsum([0, *map(len, found)])
        return csr_matrix((np.ones(len(columns), np.float32), columns, starts), shape=(len(names), len(rows)))

    @cached_property
    def _columns(self) -> np.ndarray:
        known = (self.books > 0).float()[:, None]
        return torch.cat([self.vectors * known, self.counts, self.books[:, None], known], 1).numpy()

    def look_up(self, names: Sequence[Iterable[int]]) -> tuple[Tensor, Tensor, Tensor]:
        """For each book: its known names' mean vector, their label counts, and their number of books. Else zeros."""
        totals = torch.from_numpy(self.membership(names) @ self._columns)
        vectors, counts, books, found = totals.split([self.vectors.shape[1], self.counts.shape[1], 1, 1], 1)
        return vectors / found.clamp(min=1), counts, books
