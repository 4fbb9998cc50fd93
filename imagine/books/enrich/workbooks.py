"""Subject columns into a workbook.

The cells are put into the sheets' XML and every other part is copied, because loading and saving with a library would
drop charts and the stored results of formulas.
"""

import posixpath
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

from imagine.books.binary_tables import read_workbook
from imagine.books.enrich.columns import CHECK, AddedColumns
from imagine.books.enrich.splicing import Splicer, xml_element, xml_text
from imagine.books.enrich.subjects import Classified
from imagine.books.limits import Limits
from imagine.books.tables import Sheet
from imagine.books.xml_records import Node, attribute, xml_records

_DOUBT_COLOUR = "FFFFEB9C"


def save_values_as_xlsx(source: Path, target: Path, limits: Limits) -> dict[str, str]:
    """For .xls and .ods. Returns each sheet's new name, since Excel's names are shorter and lack some characters."""
    values, workbook, sheets = read_workbook(source, limits), Workbook(write_only=True), {}
    for name, hidden, _ in next(values):
        sheets[name] = workbook.create_sheet(re.sub(r"[\\/*?:\[\]]", "_", name)[:31])
        sheets[name].sheet_state = "hidden" if hidden else "visible"
    for name, rows in groupby(values, key=lambda row: row[0]):
        last = 0
        for _, number, cells in rows:
            for _ in range(number - last - 1):
                sheets[name].append([])
            sheets[name].append([None if value == "" else _value_cell(sheets[name], value) for value in cells])
            last = number
    workbook.save(target)
    return {name: sheet.title for name, sheet in sheets.items()}


def _value_cell(sheet: Any, value: Any) -> Any:
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value) if isinstance(value, str) else value)
    if isinstance(value, str):
        cell.data_type = "s"  # text that starts with "=" stays text
    elif isinstance(value, int | float) and value >= 1e11 and value % 1 == 0:
        cell.number_format = "0"  # or an ISBN is shown as 9.78E+12
    return cell


class WorkbookWriter:
    def __init__(
        self, old: zipfile.ZipFile, new: zipfile.ZipFile, columns: AddedColumns, report: Callable[[str], object]
    ) -> None:
        self._old, self._new, self._columns, self._report = old, new, columns, report
        workbook = next(path for _, kind, path in self._relationships("") if kind == "officeDocument")
        parts = list(self._relationships(workbook))
        paths = {key: path for key, _, path in parts}
        self._sheets = {sheet.get("name"): paths[attribute(sheet, "id")] for sheet in self._elements(workbook, "sheet")}
        self._styles = next((path for _, kind, path in parts if kind == "styles"), "")
        lists = self._elements(self._styles, "fills", "cellxfs") if self._styles else ()
        self._style_lists = {element.tag: element for element in lists if len(element)}
        self._marks_doubts = False

    def write(self, records: Iterable[Classified], renamed: Mapping[str, str]) -> None:
        self._copy(name for name in self._old.namelist() if name.endswith(("[Content_Types].xml", ".rels")))
        for name, of_sheet in groupby(records, key=lambda record: record.origin[0].name):
            self._write_sheet(self._sheets[renamed.get(name, name)], of_sheet)
        if self._marks_doubts:
            self._write_styles()
        self._copy(sorted(set(self._old.namelist()) - set(self._new.namelist())))

    def _elements(self, part: str, *tags: str) -> Iterator[Node]:
        with self._old.open(part) as file:
            yield from xml_records(file, part, tags)

    def _relationships(self, part: str) -> Iterator[tuple[str, str, str]]:
        """The id, kind and path of each part that `part` refers to."""
        folder, name = posixpath.split(part)
        for link in self._elements(posixpath.join(folder, "_rels", f"{name}.rels"), "relationship"):
            path = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            yield link.attrib["Id"], link.attrib["Type"].rpartition("/")[2], path

    def _copy(self, parts: Iterable[str]) -> None:
        for part in parts:
            with self._old.open(part) as old, self._new.open(part, "w") as new:
                shutil.copyfileobj(old, new)

    @contextmanager
    def _editing(self, part: str) -> Iterator[Splicer]:
        with self._old.open(part) as old, self._new.open(part, "w") as new:
            yield (splicer := Splicer(old, new))
            splicer.finish()

    def _write_sheet(self, part: str, records: Iterator[Classified]) -> None:
        record: Any = next(records)  # None after the last
        sheet = record.origin[0]
        # A formula whose result is empty takes a column too.
        used = (at for row in self._elements(part, "row") for at, cell in _cells(row).items() if len(cell))
        first_free = max(chain([sheet.width - 1], used)) + 1
        positions, number = self._columns.positions(sheet, first_free), 0
        headers, table_ids = {at: name for name, at in positions.items() if at >= first_free}, []
        with self._editing(part) as splicer:
            for element in self._elements(part, "dimension", "row", "autofilter", "tablepart"):
                number = int(element.get("r", number + 1)) if element.tag == "row" else number
                if element.tag == "tablepart":
                    table_ids.append(attribute(element, "id"))
                elif element.tag != "row":
                    _widen(splicer, element, first_free, max(positions.values()) + 1)
                elif sheet.header and number == sheet.header.number:
                    style = next((cell.get("s") for cell in reversed(element) if len(cell)), None)
                    _set_cells(splicer, element, number, headers, style)
                elif record and number == record.origin[1].number:
                    values = self._columns.of_grid_row(record, positions)
                    _set_cells(
                        splicer, element, number, values, self._doubt_style() if values.get(positions[CHECK]) else None
                    )
                    record = next(records, None)
        if record:
            raise KeyError(record.origin[1].number)
        tables = (
            [path for key, _, path in self._relationships(part) if key in table_ids] if table_ids and headers else []
        )
        if tables and not any(self._extend_table(table, sheet, headers) for table in tables):
            self._report(f"On sheet “{sheet.name}”, extend the Excel table over the new columns before you sort it.")

    def _extend_table(self, part: str, sheet: Sheet, headers: Mapping[int, str]) -> bool:
        """An Excel table that starts at the header and ends beside the new columns takes them in, so that it sorts them too."""
        [table], last = self._elements(part, "table"), min(headers)
        [columns], (_, top, right, _) = table.children("tablecolumns"), range_boundaries(table.attrib["ref"])
        is_plain = table.get("headerRowCount") != "0" and table.get("tableType", "worksheet") == "worksheet"
        if not (is_plain and sheet.header and (top, right) == (sheet.header.number, last)):
            return False
        numbered = enumerate(headers.values(), max(int(column.attrib["id"]) for column in columns) + 1)
        added = "".join(xml_element(f"{table.prefix}tableColumn", id=number, name=name) for number, name in numbered)
        ranges = rf"""(<(?:\w+:)?(?:table|autoFilter|sortState)\s[^>]*?\bref=["'][A-Z]+\d+:){get_column_letter(last)}(?=\d)"""
        with self._editing(part) as splicer:
            before = splicer.cut_xml(table.start, columns.start)
            splicer.write_xml(re.sub(ranges, rf"\g<1>{get_column_letter(max(headers) + 1)}", before))
            _append_children(splicer, columns, added, len(headers))
        return True

    def _doubt_style(self) -> str | None:
        self._marks_doubts = len(self._style_lists) == 2
        return str(len(self._style_lists["cellxfs"])) if self._marks_doubts else None

    def _write_styles(self) -> None:
        fills, formats = self._style_lists["fills"], self._style_lists["cellxfs"]
        colour = xml_element(f"{fills.prefix}fgColor", rgb=_DOUBT_COLOUR)
        fill = xml_element(
            f"{fills.prefix}fill", xml_element(f"{fills.prefix}patternFill", colour, patternType="solid")
        )
        marked = xml_element(f"{fills.prefix}xf", numFmtId=0, fontId=0, fillId=len(fills), borderId=0, applyFill=1)
        with self._editing(self._styles) as splicer:
            for element, added in ((fills, fill), (formats, marked)):
                _append_children(splicer, element, added, 1)


def _append_children(splicer: Splicer, parent: Node, xml: str, count: int) -> None:
    old = splicer.cut_xml(parent.start, parent.close)
    splicer.write_xml(re.sub(r'^([^>]* count=["\'])\d+', rf"\g<1>{len(parent) + count}", old) + xml)


def _cells(row: Node) -> dict[int, Node]:
    """By their position, which a cell need not state if it follows the one before."""
    cells, at = {}, -1
    for cell in row.children("c"):
        at = column_index_from_string(cell.attrib["r"].rstrip("0123456789")) - 1 if "r" in cell.attrib else at + 1
        cells[at] = cell
    return cells


def _set_cells(splicer: Splicer, row: Node, number: int, values: Mapping[int, Any], style: str | None) -> None:
    """Text is written as an inline string, which is never run as a formula."""
    if not values:
        return
    cells, prefix = _cells(row), row.prefix
    starts = [cell.start for cell in cells.values()] + [row.close]
    splicer.write_xml(re.sub(r' spans="[^"]*"', "", splicer.cut_xml(row.start, starts[0])))
    xml = {at: splicer.cut_xml(start, end) for at, start, end in zip(cells, starts, starts[1:], strict=False)}
    for at, value in values.items():
        attributes = {
            "r": f"{get_column_letter(at + 1)}{number}",
            "s": style or (cells[at].get("s", "0") if at in cells else "0"),
        }
        if value and isinstance(value, str):
            content = xml_element(f"{prefix}is", xml_element(f"{prefix}t", xml_text(value)))
            xml[at] = xml_element(f"{prefix}c", content, **attributes, t="inlineStr")
        else:
            content = xml_element(f"{prefix}v", str(value)) if isinstance(value, float) else ""
            xml[at] = xml_element(f"{prefix}c", content, **attributes)
    splicer.write_xml("".join(xml[at] for at in sorted(xml)))


def _widen(splicer: Splicer, element: Node, old_width: int, new_width: int) -> None:
    """A range that reaches the last column takes in the new ones, so that sorting keeps each row together."""
    found = re.fullmatch(r"([A-Z]+\d+):([A-Z]+)(\d+)", element.get("ref", ""))
    if found and old_width <= column_index_from_string(found[2]) < new_width:
        old = splicer.cut_xml(element.start, element.close)
        splicer.write_xml(old.replace(found[0], f"{found[1]}:{get_column_letter(new_width)}{found[3]}", 1))
