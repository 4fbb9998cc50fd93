import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imagine import Book
from imagine.books.book_file import READERS, BookFile, records
from imagine.books.rows import clean_isbn, split_authors
from imagine.books.tables import Table
from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from imagine.errors import ImagineError, InputError
from tests.support.catalogues import ods, xlsx

GRID = [
    ["id", "title", "author", "description"],
    ["1", "Émma", "Jane Austen", "A match; made badly"],
    ["2", "Walden", "H. D. Thoreau", "A pond"],
]
BOOKS = [Book(id=id_, title=title, authors=[author], blurb=blurb) for id_, title, author, blurb in GRID[1:]]
CSV = "\n".join(map(",".join, GRID)) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", "\t"),
        CSV.replace("É", "E\u0301").replace("Jane Austen", "Jane&nbsp;Austen"),
        "sep=;\n" + "\n".join(";".join(f'"{cell}"' for cell in row) for row in GRID),
        "Books by title\nTitle\n\n" + CSV.replace("\n", "\n,,,\n\n"),
        CSV.replace("id,title,author,description", " ID ,TITLE,Author(s),Description,"),
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert [row.book for row in read(text)] == BOOKS


def test_all_sheets_of_books_are_read_and_the_others_are_named(source):
    first = [["My books"], [], [*GRID[0], "Price"], [1, *GRID[1][1:]]]
    data = xlsx(Notes=[["Read me"]], A=first, Staff=[["Name", "Phone"], ["Ann", 1]], B=[GRID[0], GRID[2]], Hidden=GRID)
    workbook = source(data, "books.XLSX")
    assert [row.book for row in workbook] == BOOKS
    notes = workbook.notes()
    assert notes[:2] == ["Sheets used: A, B.", "Sheets not used: Notes, Hidden (hidden), Staff."]
    assert "Columns of “A” not used: Price." in notes


def test_ods(read):
    assert [row.book for row in read(ods(GRID), "books.ods")] == BOOKS


@pytest.mark.parametrize(
    "text",
    [
        "Titel;Autor/in;Klappentext;Sprache;Lesealter\nEmma;Jane Austen;Rich;Englisch;ab 14",
        "Nom de l'auteur;Prénom de l'auteur;Titre;Résumé;Langue;Public cible\nAusten;Jane;Emma;Rich;anglais;ados",
        "Nombre,Autor,First,Resumen,Idioma,Edad\nEmma,Jane Austen,yes,Rich,inglés,13-17",
        "Name,Vorname,Título,Sinopsis,Idioma,Audience\nAusten,Jane,Emma,Rich,en,03",
        "Title,Contributor 1,Contributor 1 Role,Contributor 2,Contributor 2 Role,Long Description,Short Description,Language,Age Range\nEmma,Bo Ek,Translator,Jane Austen,A01,,Rich,eng,12",
    ],
)
def test_the_trades_headers(read, text):
    assert read(text)[0].book == Book(
        id="2", title="Emma", authors=["Jane Austen"], blurb="Rich", language="en", audience="ya"
    )


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Title;Text;WEB 2\nEat, Pray;no;Rich\n", {"description": "web_2"}),
        ("Title;Text;WEB 2\nEat, Pray;no;Rich\n", {"blurb": "C"}),
        ("x;y\nRich;Eat, Pray\n", {"title": "y", "blurb": "x"}),
        ("1;Eat, Pray;Rich\n", {"title": "2", "blurb": "3"}),
        ("Title;Author;Blurb\nEat, Pray;no;Rich\n", {"authors": ""}),
    ],
)
def test_chosen_columns(read, text, columns):
    assert [(row.book.text, row.book.authors) for row in read(text, columns=columns)] == [("Eat, Pray. Rich", ())]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"blurb": "Web"}, "no column “Web”.*: id, title"),
        ({"blurb": "9"}, "no column “9”"),
        ({"size": "id"}, "not a field"),
    ],
)
def test_a_wrong_choice_is_refused(read, columns, cause):
    with pytest.raises(InputError, match=cause):
        read(CSV, columns=columns)


def test_a_spoiled_value_is_a_warning_and_the_book_stays(read):
    rows = read(b"title,notes,isbn,language,audience\nA,K\xe9\nCaf\xe9\nC,,9.78E+12\nD,,,xx\nE,,,,gardeners\n")
    assert [row.book.title for row in rows] == ["A", "Caf\ufffd", "C", "D", "E"]
    assert not rows[0].warning
    assert all(
        word in row.warning for word, row in zip(["UTF-8", "ISBN", "language", "audience"], rows[1:], strict=True)
    )


def test_an_empty_cell_of_subgenres_is_labelled_and_a_missing_column_is_not(read):
    assert [read(text)[0].book.subgenres for text in ("title,subgenres\nA,\n", "title\nA\n")] == [(), None]


def test_other_columns_are_kept_on_request(source):
    table = Table(source("Name,Shelf mark\nA,x\n").path, {"name": "name"}, frozenset({"name"}), keep_others=True)
    assert [(record["name"], record["others"]) for _, record in records(table)] == [("A", {"Shelf mark": "x"})]


def test_a_long_json_list_is_read_in_pieces(read):
    titles = [f"É{n}" for n in range(150)]
    text = json.dumps([{"title": title, "own": "é" * 40_000} for title in titles], ensure_ascii=False)
    assert [row.book.title for row in read(text, "a.json")] == titles


def test_nested_brackets_cost_no_other_row(read):
    rows = read('title\tgenres\nA\t["a",' + "[" * 100_000 + "\nB\t\n", "a.tsv")
    assert "limit" in rows[0].error and rows[1].book.title == "B"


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
        (CSV.encode("utf-16"), "a.csv", "UTF-8"),
        ("x,y\n1,2\n", "a.csv", "no header"),
        ("title\n", "a.csv", "no books"),
        (CSV, "a.xlsx", "damaged"),
        ('{"title": "A"}\n{"title": "B"}', "a.json", ".jsonl"),
        ('[{"title": "A"}', "a.json", "not valid JSON"),
        (CSV, "a.pdf", "known kind"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><ONIXMessage release="3.0">&b;</ONIXMessage>', "a.xml", "entities"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_names_its_cause(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_isbns_and_authors():
    assert {
        clean_isbn(text) for text in ("0-306-40615-2", "306406152", "9,780,306,406,157", "978 0306406157 (pbk.)")
    } == {"9780306406157"}
    assert {clean_isbn(text) for text in ("9.78031E+12", "9780306406158", "")} == {""}
    one = ["Austen, Jane", "Le Guin, Ursula K.", "García Márquez, Gabriel José", "Conan Doyle, Sir Arthur"]
    two = ["Ann Lee, Bo Ek", "A; B", "Neil Gaiman, Terry Pratchett", "Stephen King, Peter James"]
    assert [len(split_authors(text)) for text in one + two] == [1] * 4 + [2] * 4


TEXT = st.text(st.sampled_from("ab é=+'\";,|&\n\t"), max_size=12)


@given(
    st.builds(Book, id=st.just("x"), title=TEXT, blurb=TEXT, authors=st.lists(TEXT, max_size=3)),
    st.sampled_from([".csv", ".tsv", ".jsonl", ".parquet"]),
)
def test_what_is_written_reads_back(tmp_path_factory, book, suffix):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_table(path, BOOK_FIELDS, [book_record(book)])
    assert [row.book for row in BookFile(path)] == [book]


@pytest.mark.parametrize(
    "suffix", [*(suffix for suffix in READERS if READERS[suffix] is not Table.workbook), ".zip", ".epub"]
)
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
