"""Cleaning the text that files and forms give."""

import html
import re
import unicodedata
from collections.abc import Collection
from itertools import islice

_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]{0,1000})?/?>")
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def storable(text: str) -> str:
    """Text without the control characters that databases, XML and spreadsheets refuse."""
    return (text if text.isprintable() else _UNSTORABLE.sub(" ", text)).strip()


def plain_text(text: str) -> str:
    """Text without HTML tags or entities, on one line."""
    return " ".join(html.unescape(_TAG.sub(" ", text)).split())


def listed(names: Collection[str], most: int = 100) -> str:
    """Names from a user's file, for a message."""
    shown = ", ".join(" ".join(storable(name[:150]).split()) for name in islice(names, most))
    return shown + f" and {len(names) - most:,} more" * (len(names) > most)


def name_key(name: str) -> str:
    """A header or a term without letter case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold().replace("ł", "l"))))


def file_key(name: str) -> str:
    """A file's name without letter case, and with its accents in one form: macOS writes another."""
    return unicodedata.normalize("NFC", name.casefold())
