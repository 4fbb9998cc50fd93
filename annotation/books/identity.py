"""A stored book's fields, and telling whether two descriptions are of the same book."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from annotation.books.search import folded, index_words
from imagine.books.book import Book
from imagine.books.text import plain_text

Fields = Mapping[str, Any]  # some of `FIELDS`; `authors` is a list, and `cover` a name in the covers folder

FIELDS = ("title", "authors", "publisher", "isbn", "blurb", "cover", "language", "audience", "known_category")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")
_TELLING_BLURB_CHARS = 40  # a shorter one, such as "No description", may stand on many books


def fields_of(book: Book, cover: str) -> dict[str, Any]:
    return {name: getattr(book, name) for name in FIELDS} | {"authors": list(book.authors), "cover": cover}


def _bare(text: str) -> str:
    return folded(plain_text(text[:500])).replace(" ", "").replace("'", "")


def title_key(fields: Fields) -> str:
    """The title's letters and digits, without a series in brackets. Without a title, the blurb's, or the cover's name."""
    title = fields["title"]
    return (_bare(_BRACKETS.sub("", title)) or title or _bare(fields["blurb"]) or fields["cover"])[:80]


def derived_columns(record_id: str, fields: Fields) -> dict[str, str]:
    """The columns of `book` that follow from its fields."""
    words = index_words(record_id, fields["title"], fields["authors"], fields["publisher"], fields["isbn"])
    return {"title_key": title_key(fields), "words": "".join(f" {word}" for word in words)}


def _nearly_equal(first: str, second: str) -> bool:
    """But for a typing error. Another number makes another volume."""
    same_numbers = re.findall(r"\d+", first) == re.findall(r"\d+", second)
    return same_numbers and SequenceMatcher(None, first, second).ratio() >= (0.75 if len(first) < 6 else 0.8)


def same_title(first: str, second: str) -> bool:
    """Also if only one has a subtitle or a series."""
    if first == second:
        return True
    whole = [_bare(title) for title in (first, second)]
    main = [_bare(re.split(r"[:(\[]| - ", title, maxsplit=1)[0]) for title in (first, second)]
    volumes = [re.findall(r"\b[IVX]+\b", title.upper()) for title in (first, second)]
    if not all(whole) or whole[0] == main[1] or whole[1] == main[0]:
        return all(whole)
    return volumes[0] == volumes[1] and _nearly_equal(*whole)


def share_an_author(first: list[str], second: list[str]) -> bool:
    """Whether two names have the same parts in any order, but for initials and typing errors."""

    def parts(name: str) -> list[str]:
        words = folded(name).replace("'", "").split()
        return [word for word in words if len(word) > 2] or ["".join(words)]

    pairs = (sorted((parts(one), parts(other)), key=len) for one in first[:10] for other in second[:10])
    return any(all(any(_nearly_equal(a, b) for b in longer) for a in shorter) for shorter, longer in pairs)


def same_book(first: Fields, second: Fields) -> bool:
    """For two descriptions with the same id: False if they are plainly of different books."""
    both = {name for name in FIELDS if first[name] and second[name]}
    equal = {name for name in both if first[name] == second[name]}
    if "isbn" in equal or ("blurb" in equal and len(first["blurb"]) >= _TELLING_BLURB_CHARS):
        return True
    by_title = "title" in both and same_title(first["title"], second["title"])
    by_author = "authors" in equal or ("authors" in both and share_an_author(first["authors"], second["authors"]))
    if by_title + by_author + bool(equal & {"blurb", "cover"}) >= 2:
        return True
    if not (first["title"] or second["title"]) and (both - equal) & {"blurb", "cover"}:
        return False
    return (by_title or "title" not in both) and (by_author or "authors" not in both)
