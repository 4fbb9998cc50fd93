import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from imagine import Book
from imagine.books.book_file import READERS, BookFile
from imagine.books.marc import marc_record
from imagine.books.rows import clean_isbn, split_authors
from imagine.books.samples import example_books
from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from imagine.errors import ImagineError, InputError

GRID = [
    ["id", "title", "author", "description"],
    ["1", "Émma", "Jane Austen", "A match; made badly"],
    ["2", "Walden", "H. D. Thoreau", "A pond"],
]
BOOKS = [Book(id=id_, title=title, authors=[author], blurb=blurb) for id_, title, author, blurb in GRID[1:]]
CSV = "\n".join(map(",".join, GRID)) + "\n"


@pytest.fixture
def read(tmp_path):
    def rows(content, name="books.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(BookFile(tmp_path / name, **options))

    return rows


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", "\t"),
        "sep=;\n" + "\n".join(";".join(f'"{cell}"' for cell in row) for row in GRID),
        "Books by title\nTitle\n\n" + CSV.replace("\n", "\n,,,\n\n"),
        CSV.replace("id,title,author,description", " ID ,TITLE,Author(s),Description,"),
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert [row.book for row in read(text)] == BOOKS


def test_a_workbook_with_a_notes_sheet_and_a_title_row(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in [["My books"], [], GRID[0], *([int(row[0]), *row[1:]] for row in GRID[1:])]:
        sheet.append(row)
    workbook.save(tmp_path / "books.XLSX")
    assert [row.book for row in BookFile(tmp_path / "books.XLSX")] == BOOKS


def test_goodreads_librarything_and_calibre(read):
    [goodreads] = read(
        'Book Id,Title,Author,Author l-f,Additional Authors,ISBN,ISBN13\n9,T,A B,"B, A","C D, E F","=""0306406152""","="""""\n'
    )
    assert goodreads.book == Book(id="9", title="T", authors=["A B", "C D", "E F"], isbn="9780306406157")
    [thing] = read(
        'Book Id\tTitle\tPrimary Author\tPublication\tSummary\tISBN\n9\t"T" time\tB, A\tPress (2006), 12 pages\tT by A\t[0306406152]\n',
        "a.tsv",
    )
    assert thing.book == Book(id="9", title='"T" time', authors=["B, A"], publisher="Press", isbn="9780306406157")
    [calibre] = read('author_sort,authors,comments,isbn,title,id\n"B, A",A B & C D,<p>Hi</p>,9.78E+12,T,9\n')
    assert calibre.book == Book(id="9", title="T", authors=["A B", "C D"], blurb="<p>Hi</p>")


def test_onix_with_long_and_short_tags(read):
    long = """<ONIXMessage xmlns="http://ns.editeur.org/onix/3.0/reference" release="3.0"><Product><RecordReference>r1</RecordReference>
    <DescriptiveDetail><TitleDetail><TitleType>01</TitleType><TitleElement><TitleText>Emma</TitleText></TitleElement></TitleDetail>
    <Contributor><ContributorRole>A01</ContributorRole><PersonName>Jane Austen</PersonName></Contributor></DescriptiveDetail>
    <CollateralDetail><TextContent><TextType>03</TextType><Text><p>One.</p><p>Two.</p></Text></TextContent></CollateralDetail></Product></ONIXMessage>"""
    short = long
    for name, tag in {
        "RecordReference": "a001",
        "TitleType": "b202",
        "TitleText": "b203",
        "PersonName": "b036",
        "TextType": "x426",
    }.items():
        short = short.replace(name, tag)
    for text in (long, short):
        assert read(text, "feed.xml")[0].book == Book(id="r1", title="Emma", authors=["Jane Austen"], blurb="One. Two.")


@pytest.mark.parametrize(
    ("text", "name"), [("title\n%s\nB\n", "a.csv"), ('{"title": "%s"}\n{"title": "B"}\n', "a.jsonl")]
)
def test_a_huge_line_costs_only_its_own_row(read, text, name):
    huge, following = read(text % ("x" * 5_000_000), name)
    assert "limit" in huge.error and following.book.title == "B"


def test_one_bad_row_is_reported_by_its_number(read):
    lines = [
        json.dumps({"title": "A"}),
        "{oops",
        json.dumps({"title": "B", "blurb": "x" * 60_000}),
        "[1]",
        json.dumps({"Title": "C"}),
    ]
    assert [(row.number, bool(row.error)) for row in read("\n".join(lines), "b.jsonl")] == [
        (1, False),
        (2, True),
        (3, True),
        (4, True),
        (5, False),
    ]
    assert [bool(row.error) for row in read("title,blurb\nA,one, two\nB,three\n")] == [True, False]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (CSV.encode("cp1252"), "a.csv", "UTF-8"),
        ("x,y\n1,2\n", "a.csv", "no header"),
        ("title\n", "a.csv", "no books"),
        (CSV, "a.xlsx", "damaged"),
        (CSV, "a.pdf", "known kind"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><ONIXMessage release="3.0">&b;</ONIXMessage>', "a.xml", "entities"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_names_its_cause(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_an_uploaded_table_reaches_only_the_uploaded_covers(read, tmp_path):
    cover = example_books()[0].cover
    (tmp_path / "private.jpg").write_bytes(cover)
    with zipfile.ZipFile(tmp_path / "covers.zip", "w") as archive:
        archive.writestr("pictures/One.JPG", cover)
        archive.writestr("pictures/b7.jpg", cover)
    text = f"id,title,cover\n1,A,private.jpg\n2,B,{tmp_path}/private.jpg\n3,C,../private.jpg\n4,D,pictures\\one.jpg\nb7,E,\n"
    assert [bool(row.book.cover) for row in read(text, uploaded=True, covers=tmp_path / "covers.zip")] == [
        False,
        False,
        False,
        True,
        True,
    ]
    assert [row.book.id for row in BookFile(tmp_path / "covers.zip")] == ["pictures/One.JPG", "pictures/b7.jpg"]


def test_isbns_and_authors():
    assert {
        clean_isbn(text) for text in ("0-306-40615-2", "306406152", "9,780,306,406,157", "978 0306406157 (pbk.)")
    } == {"9780306406157"}
    assert {clean_isbn(text) for text in ("9.78031E+12", "9780306406158", "")} == {""}
    assert [len(split_authors(text)) for text in ("Austen, Jane", "Le Guin, Ursula K.", "Ann Lee, Bo Ek", "A; B")] == [
        1,
        1,
        2,
        2,
    ]


TEXT = st.text(st.sampled_from("ab é=+'\";,|&\n\t"), max_size=12)


@given(
    st.builds(Book, id=st.just("x"), title=TEXT, blurb=TEXT, authors=st.lists(TEXT, max_size=3)),
    st.sampled_from([".csv", ".tsv", ".jsonl", ".parquet"]),
)
def test_what_is_written_reads_back(tmp_path_factory, book, suffix):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_table(path, BOOK_FIELDS, [book_record(book)])
    assert [row.book for row in BookFile(path)] == [book]


@pytest.mark.parametrize("suffix", [*READERS, ".zip"])
@given(
    st.binary(max_size=60) | st.text('title,"\n\t{}[]:<>/0\0', max_size=40).map(lambda text: f"title{text}".encode())
)
def test_no_bytes_crash_a_reader(tmp_path_factory, suffix, content):
    path = tmp_path_factory.getbasetemp() / f"fuzzed{suffix}"
    path.write_bytes(content)
    try:
        assert all(row.number > 0 for row in BookFile(path))
    except ImagineError as error:
        assert path.name in str(error)


def test_marc_survives_line_ends_between_records_and_a_record_with_a_wrong_length(read):
    first, second = map(marc_record, BOOKS)
    assert [row.book for row in read(first + b"\r\n" + second + b"\n\x1a", "books.mrc")] == BOOKS
    bad, good = read(b"00030" + first[5:] + second, "books.mrc")
    assert "not valid MARC" in bad.error and good.book == BOOKS[1]
