"""A table's cell, or a JSON value, as text or as a list of texts."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from imagine.errors import InputError

UNDECODED = re.compile("[\udc80-\udcff]")  # what the "surrogateescape" error mode makes of a byte that is not UTF-8


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str) and value.isascii():
        return value.strip()
    if isinstance(value, Mapping | list | tuple):
        raise InputError("A list or an object stands where text should.")
    if value != value:  # NaN
        return ""
    return UNDECODED.sub(
        "\ufffd", str(int(value) if isinstance(value, float) and value.is_integer() else value)
    ).strip()


def cell_list(value: Any, separators: str = r"[|;\n]") -> list[str]:
    """A list, a JSON list written into a cell, or text with separators."""
    if value is None:
        return []
    if isinstance(value, str) and value.lstrip().startswith(('["', "[]")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    parts = value if isinstance(value, list | tuple) else re.split(separators, cell_text(value))
    return [text for text in map(cell_text, parts) if text]
