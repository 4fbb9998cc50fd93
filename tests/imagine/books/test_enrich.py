import csv
import gzip
import io
import json
import re
import zipfile
from xml.etree import ElementTree

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pymarc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from imagine.books.book_file import BookFile
from imagine.books.enrich import enrich
from imagine.errors import InputError
from tests.support.catalogues import (
    MARC_FILES,
    composite,
    element,
    epub,
    marc,
    ods,
    onix,
    product2,
    product3,
    xlsx,
    zipped,
)

SUBJECTS = [
    {"path": ["fiction", "Sci-Fi & Fantasy", "Épic"], "score": 0.93, "codes": {"thema": "FMB"}},
    {"path": ["fiction", "Romance"], "score": 0.7, "codes": {"bisac": "FIC027000", "thema": "FR"}},
]
HEADERS = [f"imagine_{name}" for name in "subjects bisac thema confidence decided_by check".split()]
CELLS = ["fiction > Sci-Fi & Fantasy > Épic; fiction > Romance", "FIC027000", "FMB; FR", "0.93", "IMAGINE model v1", ""]
TEXT = st.text(st.sampled_from("ab é三=+'\";,|&<\t"), max_size=8)
examples = settings(max_examples=25, deadline=None, derandomize=True)


def predict(rows):
    """A book with "?" in its title is uncertain, and one with "=" as its title gets a label that looks like a formula."""
    for row in rows:
        subjects = [{"path": ["=cmd"], "score": 0.9, "codes": {}}] if row.book.title == "=" else SUBJECTS
        found = {"subjects": subjects, "confidence": 0.93, "uncertain": "?" in row.book.title, "model": "v1"}
        yield {"error": row.error} if row.error else found


@pytest.fixture(scope="module")
def enriched(tmp_path_factory):
    """The output's bytes and the reported lines. Also checks that the input stays, and that a second run adds nothing."""
    folder = tmp_path_factory.mktemp("enriched")

    def run(content, suffix, out_suffix=None, **options):
        content = content.encode() if isinstance(content, str) else content
        given, first, second = folder / f"in{suffix}", *(folder / f"{n}{out_suffix or suffix}" for n in (1, 2))
        given.write_bytes(content)
        lines = []
        assert enrich(BookFile(given, **options), first, predict, lines.append).enriched
        assert not enrich(BookFile(first, **options), second, predict, len).enriched
        assert given.read_bytes() == content and parts(first.read_bytes()) == parts(second.read_bytes())
        return first.read_bytes(), "\n".join(lines)

    return run


def parts(data):
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        return {name: archive.read(name) for name in archive.namelist()}
    return (
        pq.read_table(io.BytesIO(data))
        if data.startswith(b"PAR1")
        else gzip.decompress(data)
        if data[0] == 0x1F
        else data
    )


@examples
@given(
    st.lists(st.tuples(TEXT.map("T{}".format), TEXT | st.just("two\r\nlines")), min_size=1, max_size=3),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_separated_text_keeps_every_byte(enriched, rows, separator, line_end, quoting):
    def line(cells, **options):
        csv.writer(text := io.StringIO(), delimiter=separator, **options).writerow(cells)
        return text.getvalue()[:-2]

    lines = [line(cells, quoting=quoting) for cells in [("Title", "Notes"), *rows]]
    added = [line(HEADERS), *[line(CELLS)] * len(rows)]
    start = f"\ufeffMy list{line_end}{line_end}"
    out, _ = enriched(start + line_end.join(lines), ".csv")
    assert out.decode() == start + line_end.join(map(separator.join, zip(lines, added, strict=True)))


def test_odd_rows_stay_and_only_added_cells_are_guarded(enriched):
    out, said = enriched(b'title,bisac,x\n=,,K\xe9\nShort\n\nA,b,c,ragged\nOdd?,"HIS000000", y\n', ".csv")
    lines = out.split(b"\n")
    assert lines[1].startswith(b"=,,K\xe9,'=cmd,") and lines[2].startswith(b"Short,,,fiction")
    assert lines[3:5] == [b"", b"A,b,c,ragged"] and lines[5].startswith(b'Odd?,"HIS000000", y,fiction')
    assert b"uncertain" in lines[5] and "Row 5: The row has 4 cells" in said
    assert "The file has bisac HIS000000; the prediction is FIC027000." in said


def test_a_later_run_fills_new_rows_and_keeps_corrections(enriched):
    out, said = enriched(f"title,{','.join(HEADERS)},mine\nA,Poetry,,,,,,x\nB,,,,,,,y\n", ".csv")
    assert list(csv.reader(out.decode().splitlines()))[1:] == [["A", "Poetry", *[""] * 5, "x"], ["B", *CELLS, "y"]]
    assert "has the subjects “Poetry”" in said


def test_a_list_with_no_header_and_packed_tables(enriched):
    out, _ = enriched("Eat, Pray, Love\nEmma\nWalden\n", ".txt", columns={"title": "1"})
    assert out.decode().splitlines()[0] == "\t".join(["Eat, Pray, Love", *CELLS])
    plain, _ = enriched("title\nA\n", ".csv")
    assert gzip.decompress(enriched(gzip.compress(b"title\nA\n"), ".csv.gz")[0]) == plain
    assert enriched(zipped({"a.csv": "title\nA\n"}), ".zip", ".csv")[0] == plain


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".parquet"])
@examples
@given(
    st.lists(
        st.fixed_dictionaries({"title": TEXT.map("T{}".format), "own": st.lists(TEXT, min_size=1, max_size=2)}),
        min_size=1,
        max_size=20,
    )
)
def test_objects_keep_their_values(enriched, suffix, entries):
    if suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(entries), file := io.BytesIO())
        found = parts(enriched(file.getvalue(), suffix)[0]).to_pylist()
    elif suffix == ".json":
        found = json.loads(enriched(json.dumps(entries, indent=1, ensure_ascii=False), suffix)[0])
    else:
        found = list(map(json.loads, enriched("\n".join(map(json.dumps, entries)), suffix)[0].splitlines()))
    assert found == [entry | dict(zip(HEADERS, CELLS, strict=True)) | {"imagine_confidence": 0.93} for entry in entries]


def test_a_workbook_keeps_its_formats_formulas_and_other_parts(enriched):
    rows = [["Backlist"], ["Title", "Price", "Gross"], ["Emma", 10, "=B3*1.2"], [], ["Odd?", 5, None, "=A5"]]
    workbook = openpyxl.load_workbook(io.BytesIO(xlsx(Notes=[["Read me"]], Books=rows, More=[["Titel"], ["="]])))
    sheet = workbook["Books"]
    sheet["C2"].font = sheet["G3"].font = Font(bold=True)
    sheet["B3"].number_format, sheet.auto_filter.ref, workbook["More"]["A2"].data_type = "0.00", "A2:D5", "s"
    sheet.add_chart(BarChart())
    workbook.save(file := io.BytesIO())
    out, _ = enriched(file.getvalue(), ".xlsx")
    old, new = parts(file.getvalue()), parts(out)
    assert {name for name in old | new if old[name] != new[name]} == {
        "xl/styles.xml",
        "xl/worksheets/sheet2.xml",
        "xl/worksheets/sheet3.xml",
    }
    workbook = openpyxl.load_workbook(io.BytesIO(out))
    sheet = workbook["Books"]
    assert list(sheet.values)[1:3] == [
        ("Title", "Price", "Gross", None, *HEADERS),
        ("Emma", 10, "=B3*1.2", None, *CELLS[:3], 0.93, CELLS[4], None),
    ]
    assert (sheet["B3"].number_format, sheet["E2"].font.b, sheet["D5"].value, sheet.auto_filter.ref) == (
        "0.00",
        True,
        "=A5",
        "A2:J5",
    )
    assert (sheet["E3"].fill.patternType, sheet["E5"].fill.patternType) == (None, "solid")
    assert (workbook["More"]["B2"].value, workbook["More"]["B2"].data_type) == ("=cmd", "s")


@pytest.mark.parametrize(("cells", "extended"), [("A2:B4", "A2:H4"), ("A2:A4", "A2:A4")])
def test_an_excel_table_takes_in_the_new_columns_if_it_ends_beside_them(enriched, cells, extended):
    workbook = openpyxl.load_workbook(io.BytesIO(xlsx(Books=[["List"], ["Title", "Price"], ["Emma", 1], ["Dune", 2]])))
    workbook.active.add_table(Table(displayName="Backlist", ref=cells))
    workbook.save(file := io.BytesIO())
    out, said = enriched(file.getvalue(), ".xlsx")
    table = openpyxl.load_workbook(io.BytesIO(out)).active.tables["Backlist"]
    assert (table.ref, table.autoFilter.ref, "extend the Excel table" in said) == (
        extended,
        extended,
        cells == extended,
    )
    names = ["Title"] if cells == extended else ["Title", "Price", *HEADERS]
    assert [(column.id, column.name) for column in table.tableColumns] == list(enumerate(names, 1))


@settings(examples, max_examples=4)
@given(
    st.lists(
        st.tuples(TEXT.map("T{}x".format), st.none() | st.integers(0, 99) | st.just("=1+1")), min_size=1, max_size=5
    )
)
def test_a_workbook_keeps_its_cells(enriched, rows):
    out, _ = enriched(xlsx(Books=[["Title", "Own"], *rows]), ".xlsx")
    assert [row[:3] for row in openpyxl.load_workbook(io.BytesIO(out)).active.values][1:] == [
        (*row, CELLS[0]) for row in rows
    ]


def test_ods_comes_back_as_values_and_an_epub_as_a_table(enriched):
    out, said = enriched(ods([["Title", "Own"], ["Emma", "=1"]]), ".ods", ".xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(out)).active
    assert (sheet["B2"].value, sheet["B2"].data_type, sheet["C2"].value) == (
        "=1",
        "s",
        CELLS[0],
    ) and "values only" in said
    out, _ = enriched(epub("<dc:title>Emma</dc:title>"), ".epub", ".csv")
    assert list(csv.reader(out.decode().splitlines()))[1] == ["in.epub", "Emma", "", "", "", *CELLS]


@examples
@given(TEXT, st.booleans(), st.sampled_from(["utf-8", "utf-16", "iso-8859-1"]), st.sampled_from(["", "\r\n  "]))
def test_onix_gains_only_subjects(enriched, text, short, encoding, indent):
    title, audience = "T&ndash;" + text.replace("&", "&amp;").replace("<", "&lt;"), element("AudienceCode", "01")
    products = (
        product3(audience, title=title),
        product3(kind="05"),
        product2(element("BICMainSubject", "FA"), audience, title=title),
    )
    message = re.sub("><(?!/)", f">{indent}<", onix(*products, short=short))
    data = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE m SYSTEM "m.dtd"><!-- kept -->{message}'.encode(
        encoding, "xmlcharrefreplace"
    )
    out = enriched(data, ".xml")[0].decode(encoding)
    added = r'\s*<(\w+) sourcename="IMAGINE model v1">.*?</\1>'
    assert re.sub(added, "", out) == data.decode(encoding)

    def subject(scheme, code, main=""):
        return element("Subject", main, element("SubjectSchemeIdentifier", scheme), element("SubjectCode", code))

    main = element("MainSubject")
    in_3 = subject("10", "FIC027000", main), subject("93", "FMB", main), subject("93", "FR")
    in_2 = (
        element("BASICMainSubject", "FIC027000"),
        element("BICMainSubject", "FA"),
        composite("MainSubject", MainSubjectSchemeIdentifier="93", SubjectCode="FMB"),
        subject("93", "FR"),
    )
    compact = re.sub(r' sourcename="[^"]*"|\r\n  ', "", out)
    for expected in (in_3, in_2):
        assert onix("".join([*expected, audience]), short=short).split("\n")[1] in compact


def test_onix_subjects_that_the_file_has_are_kept(enriched):
    own = composite("Subject", SubjectSchemeIdentifier="10", SubjectCode="HIS000000")
    out, said = enriched(onix(product3(own)), ".xml")
    assert [code.text for code in ElementTree.fromstring(out).iter("SubjectCode")] == ["HIS000000", "FMB", "FR"]
    assert "Row 1 (r1): The file has bisac HIS000000; the prediction is FIC027000." in said


@pytest.mark.parametrize("short", [False, True])
def test_an_own_scheme_goes_into_onix_as_a_proprietary_one(enriched, short, monkeypatch):
    def subject(scheme, heading, code="", main=False):
        named = element("SubjectSchemeIdentifier", "24"), element("SubjectSchemeName", scheme)
        text = element("SubjectCode", code) * bool(code), element("SubjectHeadingText", heading)
        return element("Subject", element("MainSubject") * main, *named, *text)

    monkeypatch.setitem(SUBJECTS[1], "codes", {"shelf": "R1"})
    monkeypatch.setitem(SUBJECTS[0], "codes", {})
    own = subject("Shelf", "Mine", "M")
    out = enriched(onix(product3(), product2(), product3(title="="), product3(own), short=short), ".xml")[0]
    romance = ("shelf", "fiction &gt; Romance", "R1")
    expected = (
        *(product3(subject(*romance, main=True)), product2(subject(*romance))),
        *(product3(subject("IMAGINE", "=cmd", main=True), title="="), product3(own)),
    )
    assert re.sub(' sourcename="[^"]*"', "", out.decode()) == onix(*expected, short=short)


def marc_lines(data, suffix):
    if suffix == ".mrk":
        return data.decode().splitlines()
    records = pymarc.MARCReader(data) if suffix == ".mrc" else pymarc.parse_xml_to_array(io.BytesIO(data))
    return [re.sub(r"^=LDR  \d{5}(.{7})\d{5}", r"\1", line) for record in records for line in str(record).splitlines()]


@pytest.mark.parametrize("suffix", MARC_FILES)
@examples
@given(st.lists(st.tuples(st.sampled_from(["035", "500", "650", "856", "999"]), TEXT), max_size=4))
def test_marc_gains_only_subjects_with_their_provenance(enriched, suffix, fields):
    own = [
        "001 x",
        "072  7 $81\\c$aHIS000000$2bisacsh",
        "245 10 $aEmma",
        *(f"{tag}  0 $a{text}." for tag, text in fields),
    ]
    data = MARC_FILES[suffix]([marc("245 10 $aGone", leader="00000dam a2200000 i 4500"), marc(*own)])
    out, said = enriched(data, suffix)
    old, new = marc_lines(data, suffix), marc_lines(out, suffix)
    assert [line for line in new if "\\p" not in line] == old and "HIS000000" in said
    assert [re.sub(r"\$d\d{8}$", "", line) for line in new if "\\p" in line] == [
        r"=072  \7$82\p$aFMB$2thema",
        r"=072  \7$83\p$aFR$2thema",
        r"=655  \7$82\p$aÉpic$2local",
        r"=655  \7$83\p$aRomance$2local",
        r"=883  0\$82\p$aIMAGINE model v1$c0.93",
        r"=883  0\$83\p$aIMAGINE model v1$c0.70",
    ]


def test_a_marc8_record_stays_marc8_and_a_full_or_bad_one_stays_as_it_is(enriched):
    small = marc("245 10 $aCaf12").as_marc().replace(b"Caf12", b"Caf\xe2e").replace(b"nam a", b"nam  ")
    full = marc("245 10 $aA", *["500    $a" + "x" * 9060] * 11).as_marc()
    out, said = enriched(b"junk\x1d" + full + small, ".mrc")
    assert out.startswith(b"junk\x1d" + full) and "no room" in said
    last = pymarc.Record(out[len(full) + 5 :])
    assert (last.leader[9], last["245"]["a"], last["655"]["a"]) == (" ", "Café", "&#x00C9;pic")


@pytest.mark.parametrize(("name", "cause"), [("books.csv", "is the input"), ("out.xml", "must end in")])
def test_a_wrong_output_name_is_refused(source, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        enrich(source("title\nA\n"), tmp_path / name, predict, print)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["title\nA\n"]
