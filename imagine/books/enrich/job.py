"""Reading a file, predicting, and writing it back with subjects, a few records at a time."""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from tempfile import TemporaryDirectory

from imagine.books.book_file import BookFile
from imagine.books.enrich import marc, onix, tables
from imagine.books.enrich.columns import AddedColumns
from imagine.books.enrich.splicing import splicing
from imagine.books.enrich.subjects import Classified
from imagine.books.formats import READERS, known_suffix, unknown_kind
from imagine.books.marc_files import MarcRecord
from imagine.books.rows import CODE_SCHEMES, Record, Row
from imagine.books.tables import Table
from imagine.books.writers import TABLE_SUFFIXES
from imagine.errors import InputError
from imagine.files import atomically
from imagine.progress import track

Predict = Callable[[Iterable[Row]], Iterator[Record]]  # one prediction for each row, in order
Report = Callable[[str], object]


@dataclass
class Summary:
    books: int = 0
    enriched: int = 0
    failed: int = 0
    doubtful: int = 0
    disagreeing: int = 0

    def __str__(self) -> str:
        counts = {"to check": self.doubtful, "disagree with the file": self.disagreeing, "not classified": self.failed}
        others = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
        return f"Subjects were added to {self.enriched:,} of {self.books:,} books{others}."


def output_suffixes(source: BookFile) -> list[str]:
    """The endings that the enriched file's name may have, the best first."""
    with ExitStack() as stack:
        table = source.open(stack).table
    if table is None:
        return list(TABLE_SUFFIXES)
    if not (suffix := known_suffix(table.name)):
        raise unknown_kind(table)
    if READERS[suffix] is Table.workbook:
        return [".xlsm" if suffix == ".xlsm" else ".xlsx"]
    return list(dict.fromkeys([suffix, *(other for other in READERS if READERS[other] is READERS[suffix])]))


def enrich(
    source: BookFile, out: Path, predict: Predict, report: Report, schemes: Sequence[str] = CODE_SCHEMES
) -> Summary:
    """Writes `source` to `out` with the predicted subjects added. A table gets a column for each of the code `schemes`.

    `report` takes a line for each of the source's notes, and for each record with a problem or a disagreement.
    """
    if out.exists() and any(given and out.samefile(given) for given in (source.path, source.covers)):
        raise InputError(f"{out.name} is the input; choose another name for the output.")
    if not out.name.lower().endswith(tuple(suffixes := output_suffixes(source))):
        raise InputError(f"{source.path.name} comes back as {suffixes[0]}, so {out.name} must end in that.")
    total, summary = sum(1 for _ in source), Summary()  # also finds a damaged file before any time is spent on it
    for line in source.notes():
        report(line)
    with atomically(out) as scratch, ExitStack() as stack:
        table, found = source.open(stack)
        records = _classified(found, predict, total, summary, report)
        _write(source, table, scratch, records, AddedColumns(schemes), report)
        next(records, None)  # counts the last record, if the writer has not asked for another
    return summary


def _classified(
    found: Iterator[tuple[Row, Record | InputError]], predict: Predict, total: int, summary: Summary, report: Report
) -> Iterator[Classified]:
    """Each record is counted and reported once the writer has dealt with it."""
    own, ahead = tee(found)
    for (row, fields), prediction in track(
        zip(own, predict(row for row, _ in ahead), strict=True), "Classifying", total
    ):
        record = Classified(row, None if isinstance(fields, InputError) else fields.get("origin"), prediction)
        yield record
        failed, disagreements = "error" in prediction, record.disagreements()
        doubt = record.doubt() if failed or record.changed or not record.subjects else ""
        summary.books += 1
        summary.enriched += record.changed
        summary.failed += failed
        summary.doubtful += bool(doubt) and not failed
        summary.disagreeing += bool(disagreements)
        if problems := list(filter(None, [prediction.get("warning"), doubt, record.problem, *disagreements])):
            report(f"Row {row.number}{f' ({row.book.id})' * (row.book.id != str(row.number))}: {' '.join(problems)}")


def _write(
    source: BookFile,
    table: Path | None,
    out: Path,
    records: Iterator[Classified],
    columns: AddedColumns,
    report: Report,
) -> None:
    if table is None:
        return tables.write_new_table(out, records, columns)
    suffix = known_suffix(table.name) or ""
    readable = (record for record in records if record.origin is not None)
    if suffix == ".parquet":
        tables.write_parquet(table, out, records, columns)
    elif READERS[suffix] is Table.separated:
        tables.write_separated(table, out, readable, columns)
    elif READERS[suffix] is Table.json_lines or suffix == ".json":
        tables.write_json(table, out, readable, columns)
    elif READERS[suffix] is Table.workbook:
        _write_workbook(source, table, out, readable, columns, report)
    else:
        with splicing(table, out) as splicer:
            for record in readable:
                (marc if isinstance(record.origin, MarcRecord) else onix).add_subjects(splicer, record)


def _write_workbook(
    source: BookFile, table: Path, out: Path, records: Iterator[Classified], columns: AddedColumns, report: Report
) -> None:
    from imagine.books.enrich.workbooks import WorkbookWriter, save_values_as_xlsx

    with TemporaryDirectory() as folder:
        renamed = {}
        if table.suffix.lower() in {".xls", ".ods"} or not zipfile.is_zipfile(table):
            report(f"{table.name} comes back as .xlsx with its values only: formats and formulas are not kept.")
            renamed = save_values_as_xlsx(table, table := Path(folder, "values.xlsx"), source.limits)
        try:
            with zipfile.ZipFile(table) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
                WorkbookWriter(old, new, columns, report).write(records, renamed)
        except (zipfile.BadZipFile, KeyError, StopIteration) as error:
            raise InputError(f"{source.path.name} is not laid out as Excel does it. Save it again as .xlsx.") from error
