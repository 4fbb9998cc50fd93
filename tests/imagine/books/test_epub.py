import sqlite3
from contextlib import closing

from imagine import Book
from imagine.books.book_file import BookFile
from tests.support.catalogues import epub, package, zipped

EPUB2 = epub(
    '<dc:title>Emma</dc:title><dc:creator opf:role="trl">Sam Quill</dc:creator><dc:creator opf:role="aut">Jane Austen</dc:creator>'
    '<dc:identifier opf:scheme="ISBN">0306406152</dc:identifier><dc:language>en-GB</dc:language><meta name="cover" content="c"/>',
    '<manifest><item id="c" href="../art/a%20b.jpg" media-type="image/jpeg"/><item id="1" href="1.html"/><item id="2" href="2.html"/></manifest>'
    '<spine><itemref idref="1"/><itemref idref="2"/></spine>',
    {
        "art/a b.jpg": b"image",
        "OPS/1.html": "<p>All rights reserved.</p>",
        "OPS/2.html": "<head><title>2</title></head><p><b>E</b>mma was</p><p>rich.</p>",
    },
)
EPUB3 = epub(
    '<dc:title id="s">A pond</dc:title><meta refines="#s" property="title-type">subtitle</meta><dc:title>Walden</dc:title>'
    '<dc:creator id="i">Bo Ek</dc:creator><meta refines="#i" property="role">ill</meta><dc:creator>H. Thoreau</dc:creator>'
    '<dc:description>Woods.</dc:description><meta property="schema:typicalAgeRange">7-12</meta>',
    '<manifest><item id="c" href="x.png" media-type="image/png" properties="cover-image"/></manifest>',
    {"OPS/x.png": b"png"},
)
BOOKS = [
    Book(
        id="a.epub",
        title="Emma",
        authors=["Jane Austen"],
        isbn="9780306406157",
        language="en",
        blurb="Emma was rich.",
        cover=b"image",
    ),
    Book(
        id="b.epub", title="Walden: A pond", authors=["H. Thoreau"], blurb="Woods.", audience="children", cover=b"png"
    ),
]


def test_one_epub_a_folder_and_a_zip(source, tmp_path):
    files = {"a.epub": EPUB2, "b.epub": EPUB3, "c.epub": b"broken", "d.pdf": b""}
    singles = [source(content, name) for name, content in files.items()]
    assert [row.book for single in singles[:2] for row in single] == BOOKS
    in_folder = list(BookFile(tmp_path))
    assert in_folder == list(in_zip := source(zipped(files), "all.zip", uploaded=True))
    assert [row.book for row in in_folder[:2]] == BOOKS and "c.epub is damaged" in in_folder[2].error
    assert "opening text" in in_zip.notes()[0] and in_zip.notes()[1] == "Files not read: d.pdf."


def test_a_calibre_library_by_its_package_documents_or_its_database(tmp_path):
    (folder := tmp_path / "Austen" / "Emma (7)").mkdir(parents=True)
    (folder / "cover.jpg").write_bytes(b"image")
    (folder / "Emma.epub").write_bytes(EPUB2)
    (folder / "metadata.opf").write_text(
        package('<dc:identifier opf:scheme="calibre">7</dc:identifier><dc:title>Old title</dc:title>')
    )
    assert [row.book for row in BookFile(tmp_path)] == [Book(id="7", title="Old title", cover=folder / "cover.jpg")]
    with closing(sqlite3.connect(tmp_path / "metadata.db")) as db:
        db.executescript(
            """CREATE TABLE books AS SELECT 7 id, 'Emma' title, 'Austen/Emma (7)' path;
            CREATE TABLE authors AS SELECT 1 id, 'Austen| Jane' name; CREATE TABLE books_authors_link AS SELECT 7 book, 1 author;
            CREATE TABLE publishers AS SELECT 1 id, 'Murray' name; CREATE TABLE books_publishers_link AS SELECT 7 book, 1 publisher;
            CREATE TABLE languages AS SELECT 1 id, 'eng' lang_code; CREATE TABLE books_languages_link AS SELECT 7 book, 1 lang_code;
            CREATE TABLE identifiers AS SELECT 7 book, 'isbn' type, '0306406152' val; CREATE TABLE comments AS SELECT 7 book, 'Rich.' text;"""
        )
    assert [row.book for row in BookFile(tmp_path)] == [
        Book(
            id="7",
            title="Emma",
            authors=["Austen, Jane"],
            publisher="Murray",
            isbn="9780306406157",
            blurb="Rich.",
            language="en",
            cover=folder / "cover.jpg",
        )
    ]
