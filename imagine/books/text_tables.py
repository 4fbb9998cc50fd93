"""The lines, CSV rows and JSON entries of a text file, each with its place in the file."""

import csv
import gzip
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from imagine.books.limits import MAX_LINE_CHARS, Limits, check_unpacked
from imagine.errors import InputError, TooLargeError
from imagine.files import not_utf8

LINE_TOO_LONG = TooLargeError(f"The line is longer than the limit of {MAX_LINE_CHARS:,} characters.")
_BOM = "\ufeff"
_JSON_START, _JSON_NEXT = re.compile(r"\ufeff?\s*(\[?)\s*"), re.compile(r"\s*([,\]]?)\s*")

csv.field_size_limit(MAX_LINE_CHARS)


class Located(NamedTuple):
    """A line, a row's cells or a JSON value, or the error in its place. `start` and `end` are offsets in bytes."""

    number: int
    value: Any
    start: int = 0
    end: int = 0


def open_unpacked(path: Path, mode: str, **options: Any) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


def _size(text: str) -> int:
    return len(text.encode("utf-8", "surrogateescape"))


@dataclass(frozen=True)
class TextFile:
    path: Path
    limits: Limits
    errors: str  # the decoder's error mode

    def _open(self) -> IO[str]:
        return open_unpacked(self.path, "rt", encoding="utf-8", errors=self.errors, newline="")

    def lines(self) -> Iterator[Located]:
        number = end = 0
        with self._open() as file:
            while line := file.readline(MAX_LINE_CHARS + 1):
                number, start, end = number + 1, end, end + _size(line)
                if number == 1 and "\0" in line:  # as in UTF-16
                    raise not_utf8(self.path)
                too_long = len(line) > MAX_LINE_CHARS
                while too_long and line and not line.endswith(("\n", "\r")) and end <= self.limits.unpacked_bytes:
                    end += _size(line := file.readline(MAX_LINE_CHARS))
                check_unpacked(self.path.name, end, self.limits.unpacked_bytes)
                if number > self.limits.lines:
                    raise TooLargeError(f"{self.path.name} has more than the limit of {self.limits.lines:,} lines.")
                if line.startswith(_BOM):  # also where two files were joined
                    line, start = line[1:], start + _size(_BOM)
                yield Located(number, LINE_TOO_LONG if too_long else line, start, end)

    def json_lines(self) -> Iterator[Located]:
        for line in self.lines():
            if isinstance(line.value, InputError):
                yield line
            elif line.value.strip():
                try:
                    value = json.loads(line.value)
                except ValueError, RecursionError:
                    value = InputError("The line is not valid JSON.")
                yield line._replace(value=value)

    def json_entries(self) -> Iterator[Located]:
        """The entries of a JSON list, one at a time, or the file's only value."""
        with self._open() as file:
            text, at, offset, number = file.read(2 * MAX_LINE_CHARS), 0, 0, 0

            def advance(end: int) -> None:
                nonlocal text, at, offset
                offset, at = offset + _size(text[at:end]), end
                check_unpacked(self.path.name, offset, self.limits.unpacked_bytes)
                if at >= MAX_LINE_CHARS:
                    text, at = text[at:] + file.read(at), 0

            def punctuation(pattern: re.Pattern[str]) -> str:
                found: Any = pattern.match(text, at)
                advance(found.end())
                return found[1]

            in_list = punctuation(_JSON_START)
            mark = punctuation(_JSON_NEXT) if in_list and text.startswith("]", at) else ","
            try:
                while mark == ",":
                    number, start = number + 1, offset
                    value, end = json.JSONDecoder().raw_decode(text, at)
                    advance(end)
                    yield Located(number, value, start, offset)
                    mark = punctuation(_JSON_NEXT)
                if text[at:] or mark != "]" * len(in_list):
                    raise json.JSONDecodeError("Unexpected text", text, at)
            except (json.JSONDecodeError, RecursionError) as error:
                raise InputError(
                    f"{self.path.name} is not valid JSON at entry {number}, or that entry is longer than the limit of "
                    f"{MAX_LINE_CHARS:,} characters. With one book a line, name the file .jsonl."
                ) from error


def csv_rows(lines: Iterable[Located], separator: str, quoted: bool = True) -> Iterator[Located]:
    """Unless `quoted`, quotation marks are plain text. A malformed row is an error, and the next rows go on."""
    used: list[Located] = []

    def texts() -> Iterator[str]:
        for line in lines:
            if used and line.end - used[0].start > 4 * MAX_LINE_CHARS:
                raise TooLargeError(f"The row from line {used[0].number} is longer than the limit of 8 MB.")
            used.append(line)
            yield "\n" if isinstance(line.value, InputError) else line.value

    reader = csv.reader(
        texts(),
        delimiter=separator,
        strict=quoted,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=separator != "\t",
    )
    number = 0
    while True:
        cells: list[str] | InputError
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            first, last = used[0].number, used[-1].number
            where = f"line {first}" if first == last else f"lines {first} to {last}"
            cells = InputError(f"A quotation mark is not closed or not doubled, so {where} cannot be read.")
        number += 1
        too_long = any(line.value is LINE_TOO_LONG for line in used)
        yield Located(number, LINE_TOO_LONG if too_long else cells, used[0].start, used[-1].end)
        used.clear()
