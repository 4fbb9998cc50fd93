"""`imagine enrich` with the shipped model. tests/imagine/books/test_enrich.py has the formats' round trips."""

import csv

import pytest

from imagine import Book
from imagine.books.samples import example_books
from tests.support.catalogues import MARC_FILES, composite, element, marc, onix, product3

BOOK = example_books()[2]
TEXT = element("CollateralDetail", composite("TextContent", TextType="03", Text=BOOK.blurb))


def test_a_table_comes_back_with_the_models_subjects(cli, model, tmp_path):
    (table := tmp_path / "in.csv").write_text(f'Shelf,Title,Notes\nA1,Soups,"{BOOK.blurb}"\nA2,,\n')
    result = cli("enrich", table, "--out", out := tmp_path / "out.csv", "--column", "blurb=Notes", "--min-score", 0.3)
    [expected] = model.predict([Book(title="Soups", blurb=BOOK.blurb)], min_score=0.3)
    first, second = csv.DictReader(out.read_text().splitlines())
    assert first["imagine_subjects"] == "; ".join(" > ".join(subject["path"]) for subject in expected["subjects"])
    assert first["imagine_bisac"].startswith("CKB") and (first["Shelf"], second["Shelf"]) == ("A1", "A2")
    assert "Columns not used: Shelf" in result.stderr and "1 of 2 books" in result.stdout
    assert sorted(path.name for path in tmp_path.glob("*.*")) == ["in.csv", "out.csv"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.xml", onix(product3(title="Soups", blocks=TEXT)).encode()),
        ("in.mrc", MARC_FILES[".mrc"]([marc("001 a", "245 10 $aSoups", f"520    $a{BOOK.blurb}")])),
    ],
    ids=["onix", "marc"],
)
def test_a_catalogue_gains_codes_once(cli, tmp_path, name, content):
    (source := tmp_path / name).write_bytes(content)
    cli("enrich", source, "--out", once := source.with_stem("once"))
    assert "0 of 1" in cli("enrich", once, "--out", twice := source.with_stem("twice")).stdout
    assert b"CKB" in once.read_bytes() and twice.read_bytes() == once.read_bytes()
    assert "is the input" in cli("enrich", source, "--out", source, code=1).output
    assert "must end in" in cli("enrich", source, "--out", tmp_path / "out.csv", code=1).output
    assert source.read_bytes() == content and len(list(tmp_path.glob("*.*"))) == 3
