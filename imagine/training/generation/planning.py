"""Which books to make new rows from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from imagine.books.book import GENERATED, Book, work_key
from imagine.taxonomies.taxonomy import Labels, Taxonomy

MIN_BLURB_WORDS = 15  # or ten times as many characters, for scripts without spaces


class Planned(NamedTuple):
    source: int  # the book's position
    node: int  # the thin label that it was chosen for
    book: Book  # the source, under the new row's id


def has_blurb(book: Book) -> bool:
    return len(book.blurb.split()) >= MIN_BLURB_WORDS or len(book.blurb) >= 10 * MIN_BLURB_WORDS


def can_be_source(book: Book, with_blurbs: bool, with_covers: bool) -> bool:
    """A new row keeps its source's title, which decides its fold. So a book without a title is no source."""
    has_content = (with_blurbs and has_blurb(book)) or (with_covers and bool(book.cover))
    return has_content and not book.is_generated and bool(work_key(replace(book, id="", blurb="")))


def plan(
    books: Sequence[Book], taxonomy: Taxonomy, usable: Sequence[bool], target: int, per_book: int, seed: int
) -> list[Planned]:
    """Brings each label toward `target` books, the thinnest first, with at most `per_book` rows from one book.

    A row repeats all its source's labels, so of the least used books the one with the fewest common labels is taken.
    """
    true = Labels.of(books, taxonomy).true & (taxonomy.tree.level > 0)
    counts, uses, planned = true.sum(0), np.zeros(len(books), int), list[Planned]()
    order = (true & (counts >= target)).sum(1) + np.random.default_rng(seed).random(len(books))
    thin = set(np.flatnonzero(counts < target).tolist())
    while thin:
        node = min(thin, key=lambda index: (counts[index], index))
        candidates = np.flatnonzero(true[:, node] & usable & (uses < per_book))
        if counts[node] >= target or not len(candidates):
            thin.remove(node)
            continue
        source = int(candidates[np.lexsort((order[candidates], uses[candidates]))[0]])
        counts, uses[source] = counts + true[source], uses[source] + 1
        book = replace(books[source], id=f"{GENERATED}{books[source].id[:1900]}:{len(planned) + 1}", isbn="")
        planned.append(Planned(source, node, book))
    return planned
