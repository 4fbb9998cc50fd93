"""Finding books by the beginnings of words in their title, authors, publisher, ISBN or id."""

import re
import unicodedata
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, false, func, select

from annotation.projects.project import Project
from annotation.store.schema import book, word

GENERATED_ID_PREFIX = "imagine-"
_MAX_WORDS, _MAX_WORD_CHARS = 200, 40
_COMMON = 1000  # a word that this many books have is common
# Thai, Lao, Tibetan, Myanmar, Khmer, Japanese and Chinese are written without spaces, so each character is a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^ '{_UNSPACED}]+")
_INITIALS = re.compile(r"(?<![^ ])[^\W\d](?: +[^\W\d](?![^ ]))+")
_ISBN_HYPHEN = re.compile(r"(?<=\d)-(?=[\dx])")
_PLAIN_LETTERS = dict(zip("łøđðıæœþ", [*"loddi", "ae", "oe", "th"], strict=True))


class _Folding(dict[int, str]):
    """For `str.translate`: letters and digits stay, accents go, and all else but apostrophes becomes a space."""

    def __missing__(self, code: int) -> str:
        char, kind = chr(code), unicodedata.category(chr(code))
        if unicodedata.combining(char) or kind == "Cf":
            folded = ""
        else:
            folded = "'" if char in "'’‘ʼ`" else _PLAIN_LETTERS.get(char, char) if kind[0] in "LMN" else " "
        return self.setdefault(code, folded)


_FOLDING = _Folding()


def _folded(text: str) -> str:
    return _ISBN_HYPHEN.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_FOLDING)


def index_words(record_id: str, title: str, authors: Sequence[str], publisher: str, isbn: str) -> list[str]:
    """ "Ender's" is found as "ender", "s" and "enders", and "M. L." as "m", "l" and "ml"."""
    own_id = "" if record_id.startswith(GENERATED_ID_PREFIX) else record_id
    text = _folded(" ".join((title, *authors, publisher, isbn, own_id)))
    words = _WORD.findall(text)
    if "'" in text:
        words += _WORD.findall(text.replace("'", ""))
    for name in authors:
        if "." in name or name.count(" ") > 1:
            folded = _folded(name)
            words += [initials.replace(" ", "") for initials in _INITIALS.findall(folded)]
        words += [letter.casefold() for pair in re.findall(r"\b[A-Z]{2,3}\b", name) for letter in pair]
    return list(dict.fromkeys(found[:_MAX_WORD_CHARS] for found in words))[:_MAX_WORDS]


def search_words(search: str) -> list[str]:
    """The words of a search, without case, accents and apostrophes."""
    words = _WORD.findall(_folded(search[:200]).replace("'", ""))
    return list(dict.fromkeys(found[:_MAX_WORD_CHARS] for found in words))[:8]


def search_conditions(db: Connection, project: Project, search: str) -> list[ColumnElement[bool]]:
    """Books that have a word that starts with each searched word.

    The books of a rare word are read from the index. A common word is checked book by book, which soon fills a page.
    """
    starts = search_words(search)
    if search.strip() and not starts:
        return [false()]
    having = [
        select(word.c.book_id).where(
            word.c.project_id == project.id, word.c.word >= start, word.c.word < start + "\U0010ffff"
        )
        for start in starts
    ]
    hits = [
        db.execute(select(func.count()).select_from(books.limit(_COMMON).subquery())).scalar_one() for books in having
    ]
    return [
        book.c.id.in_(books) if count == min(hits) < _COMMON else book.c.words.contains(f" {start}")
        for start, books, count in zip(starts, having, hits, strict=True)
    ]
