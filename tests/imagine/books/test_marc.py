from dataclasses import replace

import pymarc
import pytest

from imagine import Book
from imagine.books.marc_writing import marc_record
from tests.support.catalogues import MARC_FILES, marc

TITLE = "245 10 $aEmma /"


def fixed(audience=" ", form=" "):
    return f"008 {'':22}{audience}{'':10}{form} ger d"


CASES = [
    (
        ["100 1  $aVarga, Noëlle,$eauthor,$eillustrator.", TITLE, "700 1  $aQuill, Sam,$4trl"],
        {"authors": ("Varga, Noëlle",)},
    ),
    (
        [
            "245 10 $aEmma /$cAnn Lee and Bo Ek ; translated by Sam Quill.",
            "700 1  $aEk, Bo",
            "700 1  $aQuill, Sam.",
            "700 12 $aPoe, E.$tRaven",
            "710 2  $aOverDrive, Inc.",
        ],
        {"authors": ("Ek, Bo",)},
    ),
    ([TITLE, "700 1  $aLee, Ann,$eeditor.", "700 1  $aEk, Bo,$eillustrator."], {"authors": ("Lee, Ann",)}),
    (["245 00 $aTide Riders.$nVolume 4,$pSalt :$ba novel /"], {"title": "Tide Riders. Volume 4, Salt: a novel"}),
    (["130 0  $aBeowulf.", "710 2  $aHarbour Group,$eauthor."], {"title": "Beowulf", "authors": ("Harbour Group",)}),
    (["245 10 $6880-01$aSan ti /", "880 10 $6245-01$a三体 /"], {"title": "三体"}),
    ([TITLE, "264  3 $bPrinters", "264  1 $bLantern Press,"], {"publisher": "Lantern Press"}),
    (
        [fixed("e", "1"), TITLE, "520 4  $aViolence.", "520    $aA match."],
        {"language": "de", "audience": "adult", "known_category": "fiction", "blurb": "A match."},
    ),
    ([fixed("g", "0"), TITLE, "521 0  $a5.2"], {"audience": "", "known_category": ""}),
    ([fixed("g"), TITLE, "521 1  $a008-012."], {"audience": "children"}),
    ([fixed("j"), TITLE, "521 2  $a9 & up."], {"audience": "young adult"}),
    (
        [fixed("e"), TITLE, "650  0 $aDogs$vJuvenile fiction.", "655  7 $aShelf 3$2local"],
        {"audience": "", "genres": ()},
    ),
]


@pytest.mark.parametrize("suffix", MARC_FILES)
def test_fields_are_read_alike_from_each_kind_of_file(source, suffix):
    others = [marc(TITLE, leader="00000dam a2200000 i 4500"), marc("100 1  $aLee", leader="00000nz  a2200000n  4500")]
    file = source(MARC_FILES[suffix](others + [marc(*lines) for lines, _ in CASES]), f"books{suffix}")
    for row, (_, expected) in zip(file, CASES, strict=True):
        assert {name: getattr(row.book, name) for name in expected} == expected
    assert file.notes() == ["Skipped deleted records: 1.", "Skipped authority records: 1."]


def test_one_bad_record_never_ends_the_file(read):
    good = marc(TITLE, "520    $aA match.").as_marc()
    rows = read(b"00030" + good[5:] + b"\r\n" + good.replace(b"Emma", b"Em") + b"junk\x1d" + good + b"\n\x1a", "a.mrc")
    assert [row.book.title or row.error[:28] for row in rows] == ["Emma", *["The record is not valid MARC"] * 2, "Emma"]
    rows = read("=LDR  00000nam\n=245  10$aCaf{acute}e {dollar}5\n\nnot a field\n\n=LDR  x\n=245  10$aB\n", "a.mrk")
    assert [row.book.title for row in rows] == ["Café $5", "", "B"] and "not a field" in rows[1].error


@pytest.mark.parametrize(
    ("stored", "leader", "title", "warning"),
    [
        (b"Caf\xe2e x", b" ", "Café x", ""),
        (b"Caf\xc3\xa9 x", b" ", "Café x", ""),
        (b"Caf\xe9  x", b"a", "Caf\ufffd x", "not UTF-8"),
        (b"Caf\xe9  x", b" ", None, "neither MARC-8 nor UTF-8"),
    ],
)
def test_text_is_never_garbled_in_silence(read, stored, leader, title, warning):
    data = marc("245 10 $a1234567").as_marc().replace(b"1234567", stored)
    [row] = read(data[:9] + leader + data[10:], "a.mrc")
    assert title in {row.book.title, None} and warning in row.warning and bool(warning) == bool(row.warning)


def test_oai_pmh_and_sru_responses(read):
    record = pymarc.record_to_xml(marc(TITLE), namespace=True).decode().replace("Emma", "Em\x0bma")
    harvested = f'<OAI-PMH><record><header status="deleted"/></record><record><header/><metadata>{record}</metadata></record><record><metadata><dc/></metadata></record></OAI-PMH>'
    assert [row.book.title or row.error[:10] for row in read(harvested, "a.xml")] == ["Em ma", "The record"]
    searched = f'<zs:response xmlns:zs="s"><zs:record><zs:recordData>{record}</zs:recordData></zs:record></zs:response>'
    assert [row.book.title for row in read(searched, "a.xml")] == ["Em ma"]


def test_a_record_made_from_nothing_is_valid(read):
    book = Book(
        id="b1",
        title="The Sea",
        authors=["Lee, Ann", "Royal Society"],
        blurb="<p>Waves &amp; tides</p>",
        language="en",
        audience="ya",
        category="non-fiction",
        genres=["Science"],
    )
    record = pymarc.Record(data := marc_record(book))
    assert [field.tag for field in record] == ["001", "008", "040", "100", "245", "520", "650", "655", "710"]
    assert (len(record["008"].data), record["245"].indicators, record["650"]["2"]) == (40, ("1", "4"), "local")
    assert read(data, "a.mrc")[0].book == replace(
        book, blurb="Waves & tides", category="", genres=["Science", "non-fiction"]
    )
