"""Finding books by the beginnings of words in their title, authors, publisher, ISBN or id."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, false, func, select

from annotation.projects.project import Project
from annotation.store.schema import book, word
from imagine.books.rows import clean_isbn

GENERATED_ID_PREFIX = "imagine-"
_MAX_WORDS, _MAX_WORD_CHARS = 200, 40
_COMMON = 1000  # a word that this many books have is common
# Thai, Lao, Tibetan, Myanmar, Khmer, Japanese and Chinese are written without spaces, so each character is a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^ '{_UNSPACED}]+")
_INITIALS = re.compile(r"(?<![^ ])[^\W\d](?: +[^\W\d](?![^ ]))+")
_ISBN_HYPHEN = re.compile(r"(?<=\d)-(?=[\dx])")
_ISBN = re.compile(r"\s*(?i:isbn[ :]*)?(?:\d[ -]?){9}(?:[\dXx]|(?:\d[ -]?){4})\s*")
_PLAIN_LETTERS = dict(zip("łøđðıæœþ", [*"loddi", "ae", "oe", "th"], strict=True))


class _Folding(dict[int, str]):
    """For `str.translate`: letters and digits stay, accents go, and all else but apostrophes becomes a space."""

    def __missing__(self, code: int) -> str:
        char, kind = chr(code), unicodedata.category(chr(code))
        if unicodedata.combining(char) or kind == "Cf":
            replacement = ""
        else:
            replacement = "'" if char in "'’‘ʼ`" else _PLAIN_LETTERS.get(char, char) if kind[0] in "LMN" else " "
        return self.setdefault(code, replacement)


_FOLDING = _Folding()


def folded(text: str) -> str:
    """Without case and accents, and with spaces in place of punctuation."""
    return _ISBN_HYPHEN.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_FOLDING)


def _as_isbn13(text: str) -> str:
    return clean_isbn(text) if _ISBN.fullmatch(text) else ""


def index_words(record_id: str, title: str, authors: Sequence[str], publisher: str, isbn: str) -> list[str]:
    """ "Ender's" is found as "ender", "s" and "enders", and "M. L." as "m", "l" and "ml"."""
    own_id = "" if record_id.startswith(GENERATED_ID_PREFIX) else record_id
    text = folded(" ".join((title, *authors, publisher, isbn, own_id, _as_isbn13(own_id))))
    words = _WORD.findall(text)
    if "'" in text:
        words += _WORD.findall(text.replace("'", ""))
    for name in authors:
        if "." in name or name.count(" ") > 1:
            words += [initials.replace(" ", "") for initials in _INITIALS.findall(folded(name))]
        words += [letter.casefold() for pair in re.findall(r"\b[A-Z]{2,3}\b", name) for letter in pair]
    return list(dict.fromkeys(found[:_MAX_WORD_CHARS] for found in words))[:_MAX_WORDS]


def search_words(search: str) -> list[str]:
    """The words of a search, without case, accents and apostrophes. An ISBN-10 becomes the ISBN-13."""
    words = _WORD.findall(folded(_as_isbn13(search[:200]) or search[:200]).replace("'", ""))
    return list(dict.fromkeys(found[:_MAX_WORD_CHARS] for found in words))[:8]


def postings(project: Project, start: str) -> Select[Any]:
    """The ids of the books with a word that starts so: those with the very word first."""
    own = word.c.project_id == project.id, word.c.word >= start, word.c.word < start + "\U0010ffff"
    return select(word.c.book_id).where(*own).order_by(word.c.word, word.c.book_id)


def search_conditions(db: Connection, project: Project, search: str) -> list[ColumnElement[bool]]:
    """For a query that has its own order: books that have a word that starts with each searched word.

    The books of a rare word are read from the index. A common word is checked book by book, which soon fills a page.
    """
    starts = search_words(search)
    if search.strip() and not starts:
        return [false()]
    having = [postings(project, start).order_by(None) for start in starts]
    hits = [
        db.execute(select(func.count()).select_from(books.limit(_COMMON).subquery())).scalar_one() for books in having
    ]
    return [
        book.c.id.in_(books) if count == min(hits) < _COMMON else book.c.words.contains(f" {start}")
        for start, books, count in zip(starts, having, hits, strict=True)
    ]
