"""Language codes and names as ISO 639-1."""

import re
from contextlib import suppress
from functools import lru_cache

import langcodes

from imagine.errors import InputError

_NEAREST = {"fil": "tl", "yue": "zh"}  # common languages that have only a three-letter code


@lru_cache(maxsize=1024)
def parse_language(text: str) -> str:
    """From ISO 639, a BCP 47 tag or a name in any language; of several, the first.

    A valid code with no two-letter form, such as `und` or `grc`, gives "".
    """
    first = re.split(r"[,;|/]", text)[0].strip()
    if text.casefold() in {"", "unknown", "n/a", "-"}:
        return ""
    with suppress(LookupError):
        language = langcodes.get(first) if langcodes.tag_is_valid(first) else _named(first)
        code = language.prefer_macrolanguage().language or ""
        return code if len(code) == 2 else _NEAREST.get(code, "")
    raise InputError(f"The language “{text[:60]}” is not known. Use a code such as en or ger, or its name.")


def _named(name: str) -> langcodes.Language:
    if len(name) < 2 or (name.isascii() and len(name) < 4):  # a mistyped code, which may be some language's name
        raise LookupError(name)
    return langcodes.find(name)


def marc_language(code: str) -> str:
    """The three letters that MARC uses for an ISO 639-1 code."""
    return langcodes.get(code).to_alpha3(variant="B") if code else "und"
