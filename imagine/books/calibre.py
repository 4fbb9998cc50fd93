"""A Calibre library's folder, by its database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from imagine.books.folders import FolderFiles
from imagine.books.rows import Record
from imagine.errors import InputError

DATABASE = "metadata.db"
_OF_A_BOOK = {
    "authors": "SELECT replace(name, '|', ',') FROM books_authors_link l JOIN authors a ON a.id = l.author",
    "publisher": "SELECT name FROM books_publishers_link l JOIN publishers p ON p.id = l.publisher",
    "language": "SELECT a.lang_code FROM books_languages_link l JOIN languages a ON a.id = l.lang_code",
    "isbn": "SELECT val FROM (SELECT rowid, book, val FROM identifiers WHERE type = 'isbn') l",
    "blurb": "SELECT text FROM comments l",
}


def read_library(files: FolderFiles) -> Iterator[Record]:
    """The database is opened read-only. The metadata.opf beside each book is only Calibre's later backup of it."""
    try:
        with closing(sqlite3.connect(f"{(files.folder / DATABASE).resolve().as_uri()}?mode=ro", uri=True)) as db:
            for book_id, title, folder in db.execute("SELECT id, title, path FROM books ORDER BY id"):
                found = {
                    name: [value for (value,) in db.execute(f"{query} WHERE l.book = ? ORDER BY l.rowid", [book_id])]
                    for name, query in _OF_A_BOOK.items()
                }
                cover = f"{folder}/cover.jpg"
                yield found | {
                    "id": book_id,
                    "title": title,
                    "authors": [name for name in found["authors"] if name != "Unknown"],
                    "publisher": "".join(found["publisher"][:1]),
                    "blurb": "".join(found["blurb"][:1]),
                    "found_cover": files.cover(cover) if files.has(cover) else None,
                }
    except sqlite3.Error as error:
        raise InputError(f"Calibre's {DATABASE} cannot be read: {error}. Close Calibre and try again.") from error
