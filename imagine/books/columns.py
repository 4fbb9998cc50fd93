"""The names that a table's columns usually go by."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

Names = Mapping[str, str]  # for each field, its spellings, best first

BOOK_COLUMNS: Names = {
    "id": "id bookid recordid identifier uuid controlnumber sku",
    "title": "title booktitle name bookname",
    "subtitle": "subtitle",
    "authors": "authors author primaryauthor authorname authornames bookauthor creator creators writer director authorlf authorsort",
    "more_authors": "additionalauthors secondaryauthor",
    "publisher": "publisher publishers publishername imprint",
    "publication": "publication",
    "isbn13": "isbn13 ean",
    "isbn": "isbn isbn10 isbns",
    "blurb": "blurb description bookdescription synopsis summary abstract plot overview comments desc text",
    "cover": "cover coverimage coverpath coverfile image imagepath imagefile poster filename",
    "category": "category level1 fictionornonfiction fictionnonfiction",
    "genres": "genres genre labels label level2",
    "subgenres": "subgenres subgenre level3",
    "language": "language",
    "known_category": "knowncategory",
    "audience": "audience",
    "label_source": "labelsource",
    "answers": "answers",
}
CONTENT = frozenset({"title", "authors", "publisher", "blurb", "cover"})


@lru_cache(maxsize=1024)
def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def match_columns(headers: Iterable[object], names: Names = BOOK_COLUMNS) -> dict[str, int]:
    """The position of each field that the headers have."""
    keys = [_key(header) if isinstance(header, str) and len(header) < 100 else "" for header in headers]
    if "primaryauthor" in keys and "publication" in keys:  # LibraryThing's "Summary" only repeats the title and author
        keys = ["" if key == "summary" else key for key in keys]
    found = {
        field: next((keys.index(s) for s in spellings.split() if s in keys), None) for field, spellings in names.items()
    }
    return {field: position for field, position in found.items() if position is not None}
