"""CSV, TSV, workbooks, Parquet and JSON -> numbered records with known field names."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from imagine.books.binary_readers import HEAD_ROWS
from imagine.books.binary_tables import read_parquet, read_workbook
from imagine.books.cells import cell_text
from imagine.books.columns import ANY_NAME, BOOK_COLUMNS, CONTENT, ColumnMatcher, Names
from imagine.books.limits import LOCAL, MAX_COLUMNS, Limits
from imagine.books.rows import Record
from imagine.books.text import listed
from imagine.books.text_tables import Located, TextFile, csv_rows
from imagine.errors import InputError, TooLargeError

_ESCAPED_FORMULA = re.compile(r"^'(?='*[=+\-@\t\r])")
_HEAD_BYTES = 2**18
_MAX_REPORTED_COLUMNS = 1000

Numbered = Iterator[tuple[int, Record | InputError]]


@dataclass
class Sheet:
    """The layout of a grid of cells: a workbook's sheet, or a whole file of separated text."""

    head: list[Located]  # its first rows that are not empty
    header: Located | None
    columns: dict[str, int]  # the position of each field
    name: str = ""
    separator: str = ""
    quoted: bool = True

    @property
    def width(self) -> int:
        return len(self.header.value) if self.header else max(len(row.value) for row in self.head)

    def column_name(self, position: int) -> str:
        header = self.header.value[position : position + 1] if self.header else ()
        return "".join(map(cell_text, header)) or f"column {position + 1}"


@dataclass
class Table:
    """A reader of one file. Once rows were read, `mapping` tells which column gave which field, and `notes` the rest.

    `columns` is the user's own mapping: see `ColumnMatcher`. With `keep_others`, a record's "others" holds the cells of
    all other columns, by header. A record's "origin" is its `Sheet`, or None in JSON and Parquet, and its `Located`.
    """

    path: Path
    names: Names = field(default_factory=lambda: BOOK_COLUMNS)
    needed: frozenset[str] = CONTENT
    mapping: dict[str, str] = field(default_factory=dict)
    keep_others: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = LOCAL
    decoding_errors: str = "strict"

    def __post_init__(self) -> None:
        self.text = TextFile(self.path, self.limits, self.decoding_errors)
        self.counts = Counter[str]()  # of what was skipped or read in a special way, by its description
        self._matcher = ColumnMatcher(self.names, self.columns)
        self._used: dict[str, dict[str, str]] = {}  # for each sheet, the field of each header, or "" for none
        self._unused_sheets: list[str] = []
        self._last_keys: tuple[list[str], dict[str, str]] = [], {}

    def notes(self) -> list[str]:
        """Which sheets and columns were used and which were not, and what was skipped."""
        lines = []
        if len(self._used) + len(self._unused_sheets) > 1:
            lines += [f"Sheets used: {listed(self._used)}."]
            lines += [f"Sheets not used: {listed(self._unused_sheets)}."] * bool(self._unused_sheets)
        for sheet, fields in self._used.items():
            where = f" of “{sheet}”" * (len(self._used) > 1)
            if used := [f"{header} -> {name}" for header, name in fields.items() if name]:
                lines.append(f"Columns{where} used: {listed(used)}.")
            if unused := [header for header, name in fields.items() if not name]:
                lines.append(f"Columns{where} not used: {listed(unused)}.")
        return lines + [f"{what}: {count:,}." for what, count in self.counts.items()]

    def json_lines(self) -> Numbered:
        return self.objects(self.text.json_lines())

    def parquet(self) -> Numbered:
        return self.objects(Located(*entry) for entry in enumerate(read_parquet(self.path, self.limits), 1))

    def objects(self, entries: Iterable[Located]) -> Numbered:
        for entry in entries:
            yield entry.number, entry.value if isinstance(entry.value, InputError) else self._of_object(entry)
        self._check_chosen_columns()

    def _of_object(self, entry: Located) -> Record | InputError:
        if not isinstance(entry.value, dict):
            return InputError("The entry is not a JSON object.")
        if len(entry.value) > MAX_COLUMNS:
            return TooLargeError(f"The entry has more than the limit of {MAX_COLUMNS:,} keys.")
        if (keys := list(entry.value)) != self._last_keys[0]:
            positions = self._matcher.match(keys) | self._matcher.positions
            self._last_keys = keys, {name: keys[at] for name, at in positions.items() if at < len(keys)}
            self._report("", keys, self._last_keys[1])
        columns = self._last_keys[1]
        record = {name: entry.value[key] for name, key in columns.items()} | {"origin": (None, entry)}
        if self.keep_others:
            record["others"] = {key: value for key, value in entry.value.items() if key not in columns.values()}
        return record

    def separated(self) -> Numbered:
        """The separator is the one under which a header row names the most columns."""
        lines = list(takewhile(lambda line: line.start < _HEAD_BYTES, islice(self.text.lines(), 100 * HEAD_ROWS)))

        def rank(separator: str) -> tuple[int, int]:
            sheet = self._layout(list(islice(csv_rows(lines, separator), HEAD_ROWS)))
            if not sheet:
                return 0, 0
            if sheet.header:
                return 1 + len(sheet.columns), sheet.width
            widths = sorted(len(row.value) for row in sheet.head)
            return 1, 2 * widths[(len(widths) - 1) // 2] + (separator == "\t")  # a plain list is not split at commas

        separator = max(",\t;|", key=rank)
        # Programs that write tabs often write quotation marks as plain text.
        quoted = separator != "\t" or not any(
            isinstance(row.value, InputError) for row in csv_rows(self.text.lines(), separator)
        )
        sheet = self._layout(list(islice(csv_rows(lines, separator, quoted), HEAD_ROWS)))
        if not sheet:
            raise self._no_header()
        sheet.separator, sheet.quoted = separator, quoted
        self._use([sheet])
        for row in csv_rows(self.text.lines(), separator, quoted):
            yield from self._of_row(sheet, row)

    def workbook(self) -> Numbered:
        """Every visible sheet whose header is like that of the sheet with the most known columns."""
        values = read_workbook(self.path, self.limits)
        layouts = {}
        for name, hidden, head in next(values):
            if not hidden and (sheet := self._layout([Located(*row) for row in enumerate(head, 1)])):
                sheet.name, layouts[name] = name, sheet
            else:
                self._unused_sheets.append(name + " (hidden)" * hidden)
        if not layouts:
            raise self._no_header()
        best = set(max(layouts.values(), key=lambda sheet: ("title" in sheet.columns, len(sheet.columns))).columns)
        sheets = {name: sheet for name, sheet in layouts.items() if _is_like(sheet, best)}
        self._unused_sheets += [name for name in layouts if name not in sheets]
        self._use(sheets.values())
        for name, number, cells in values:
            if name in sheets:
                yield from self._of_row(sheets[name], Located(number, cells))

    def _layout(self, head: list[Located]) -> Sheet | None:
        head = [row for row in head if not isinstance(row.value, InputError) and _has_content(row.value)]
        positions, candidates = self._matcher.positions, []
        for row in head:
            if len(row.value) > MAX_COLUMNS:
                raise TooLargeError(f"{self.path.name} has more than the limit of {MAX_COLUMNS:,} columns.")
            columns = self._matcher.match(row.value) | positions
            # A list may have no header, and then a cell such as "Name" further down does not make one.
            is_header = not positions or self._matcher.count_known(row.value) > (row is not head[0])
            if is_header and columns.keys() & self.needed:
                candidates.append((row, columns))
        if candidates:
            return Sheet(head, *max(candidates, key=lambda candidate: len(candidate[1])))
        return Sheet(head, None, positions) if head and positions.keys() & self.needed else None

    def _no_header(self) -> InputError:
        wanted = [name for name in self.names if name in self.needed and "_" not in name]
        hint = f" Name the columns with --column, such as {wanted[0]}=HEADER or {wanted[0]}=1." * (
            self.names is BOOK_COLUMNS
        )
        return InputError(
            f"{self.path.name} has no header row that names one of these columns: {', '.join(wanted)}.{hint}"
        )

    def _use(self, sheets: Collection[Sheet]) -> None:
        for sheet in sheets:
            first = sheet.header.number if sheet.header else 0
            filled = {
                at for row in sheet.head if row.number >= first for at, cell in enumerate(row.value) if cell != ""
            }
            names = {at: sheet.column_name(at) for at in sorted(filled | set(sheet.columns.values()))}
            repeated = Counter(names.values())
            names = {at: name + f" (column {at + 1})" * (repeated[name] > 1) for at, name in names.items()}
            self._report(
                sheet.name, names.values(), {name: names[at] for name, at in sheet.columns.items() if at < sheet.width}
            )
            if above := sum(row.number < first for row in sheet.head):
                self.counts["Rows above the header, not read"] += above
        self._check_chosen_columns()

    def _report(self, sheet: str, headers: Iterable[str], columns: Mapping[str, str]) -> None:
        self.mapping.update(columns)
        fields = self._used.setdefault(sheet, {})
        if len(fields) < _MAX_REPORTED_COLUMNS:
            fields.update({header[:100]: fields.get(header, "") for header in islice(headers, _MAX_REPORTED_COLUMNS)})
            fields.update({header[:100]: name for name, header in columns.items()})

    def _check_chosen_columns(self) -> None:
        chosen = self._matcher.headers | {name: str(at + 1) for name, at in self._matcher.positions.items()}
        if missing := [header for name, header in chosen.items() if header and name not in self.mapping]:
            headers = listed(dict.fromkeys(header for fields in self._used.values() for header in fields))
            raise InputError(f"{self.path.name} has no column “{missing[0]}”. Its columns are: {headers}.")

    def _of_row(self, sheet: Sheet, row: Located) -> Numbered:
        """Nothing for an empty row, the header, a repetition of it, or a row above it."""
        cells, width, header = row.value, sheet.width, sheet.header
        if header and (row.number <= header.number or cells == header.value):
            return
        if isinstance(cells, InputError):
            yield row.number, cells
        elif _has_content(cells[width:]):
            problem = f"The row has {len(cells)} cells and the table {width}; a separator inside a cell needs quotation marks."
            yield row.number, InputError(problem)
        elif _has_content(cells):
            cells = [*map(_unescaped, cells), *[""] * (width - len(cells))]
            record = {name: cells[at] for name, at in sheet.columns.items() if at < width} | {"origin": (sheet, row)}
            if len(self._used) > 1:
                record["sheet"] = sheet.name
            if self.keep_others and header:
                others = (at for at, name in enumerate(header.value) if name != "" and at not in sheet.columns.values())
                record["others"] = {sheet.column_name(at): cells[at] for at in others}
            yield row.number, record


def _has_content(cells: Sequence[Any]) -> bool:
    return any(str(cell).strip() for cell in cells)


def _is_like(sheet: Sheet, fields: set[str]) -> bool:
    """A sheet of notes or of addresses may have a known header too, such as "Name" or "Description"."""
    if "title" in fields and "title" not in sheet.columns:
        return False
    has_title = (
        "title" in sheet.columns and sheet.column_name(sheet.columns["title"]).casefold() not in ANY_NAME.split()
    )
    return has_title or len(fields & sheet.columns.keys()) >= min(len(fields), 2)


def _unescaped(cell: Any) -> Any:
    """Undoes `imagine.books.writers.spreadsheet_safe`."""
    return _ESCAPED_FORMULA.sub("", cell) if isinstance(cell, str) and cell.startswith("'") else cell
