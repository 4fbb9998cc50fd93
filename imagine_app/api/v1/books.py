"""A project's books with their final labels: listing, correcting, removing and merging them."""

from typing import Annotated, Any

from fastapi import Depends, Query
from fastapi.responses import Response
from pydantic import BaseModel, Field
from sqlalchemy import Row

from annotation.books import catalogue, editing, erasing, merging
from annotation.books.filters import STATUSES, Filter, ids_after
from annotation.consensus import final
from annotation.errors import NotFoundError
from annotation.labelling import exposure
from annotation.labelling.answers import Id
from annotation.scheme import current_taxonomy
from imagine.books.book import storable
from imagine.errors import InputError
from imagine.taxonomies.taxonomy import Taxonomy
from imagine_app.api import downloads
from imagine_app.api.v1.common import (
    MAX_PAGE,
    AsAdmin,
    AsMember,
    AsReader,
    Given,
    Labels,
    Membership,
    Paged,
    Paging,
    named_labels,
    new_router,
)
from imagine_app.api.v1.predictions import decoded_cover

router = new_router("books")


class FinalLabels(Labels):
    source: str = Field(description="ruling, consensus, imported, or model")
    confidence: float


class StoredBook(BaseModel):
    number: int = Field(description="the store's own, which routes and answers use")
    id: str = Field(description="the one in its file")
    title: str
    authors: list[str]
    publisher: str
    isbn: str
    blurb: str
    language: str
    audience: str
    known_category: str
    cover: bool = Field(description="whether it has one")
    answers: int = Field(description="how many people have answered")
    revision: int
    labels: FinalLabels | None


class BookWithRuling(StoredBook):
    ruling: int | None = Field(description="the id of its latest ruling")


class Books(Paged):
    books: list[StoredBook]


class Correction(Given):
    """A field that is left out stays as it is, and an empty one is cleared."""

    title: str = ""
    authors: list[str] = []
    publisher: str = ""
    isbn: str = ""
    blurb: str = ""
    language: str = ""
    audience: str = ""
    known_category: str = ""
    cover: str = Field("", description="the image file in base64")
    replaces: int | None = Field(None, description="the revision that was edited; 409 if it is no longer the latest")


class Numbers(Given):
    numbers: list[Id] = Field(max_length=MAX_PAGE)


class Duplicates(BaseModel):
    groups: list[list[int]] = Field(description="each the numbers of books that seem to be one, the oldest first")


class BookFilter(BaseModel):
    search: str = Field("", description="words of the title, authors, publisher, ISBN or id")
    status: str = Field("", description=", ".join(STATUSES))
    category: str = ""
    genre: str = Field("", description="its id")
    import_id: int | None = Field(None, ge=1, lt=2**31)

    def as_filter(self) -> Filter:
        if self.status not in {"", *STATUSES}:
            raise InputError(f"The status must be one of: {', '.join(STATUSES)}.")
        return Filter(self.search, self.status, storable(self.category), storable(self.genre), import_id=self.import_id)


def _fields(row: Row[Any], taxonomy: Taxonomy) -> dict[str, Any]:
    labels = named_labels(taxonomy, row.category, row.genres) | {
        "source": row.label_source,
        "confidence": row.confidence,
    }
    own = {"number": row.id, "id": row.record_id, "cover": bool(row.cover), "labels": labels if row.genres else None}
    return row._asdict() | own


def _described(reader: Membership, numbers: list[int]) -> list[dict[str, Any]]:
    with reader.project.store.read() as db:
        rows, taxonomy = catalogue.rows_of(db, numbers), current_taxonomy(db, reader.project)
    exposure.record(reader.project, reader.person, [row.id for row in rows if row.genres])
    return [_fields(row, taxonomy) for row in rows]


@router.get("/books")
def list_books(reader: AsReader, paging: Paging, wanted: Annotated[BookFilter, Depends()]) -> Books:
    """Your own later answers on the labelled ones are not blind."""
    final.refresh_changed(reader.project)
    with reader.project.store.read() as db:
        numbers, following = paging.cut(
            ids_after(db, reader.project, wanted.as_filter(), paging.after, paging.limit + 1), int
        )
    return Books(books=[StoredBook(**book) for book in _described(reader, numbers)], next=following)


@router.get("/books/{number}")
def get_book(reader: AsReader, number: Id) -> BookWithRuling:
    final.refresh_changed(reader.project)
    with reader.project.store.read() as db:
        rulings = catalogue.book_history(db, reader.project, number)["rulings"]
    [book] = _described(reader, [number])
    return BookWithRuling(**book, ruling=rulings[-1]["id"] if rulings else None)


@router.get("/books/{number}/cover", response_class=Response)
def get_cover(member: AsMember, number: Id, side: downloads.Side = 700) -> Response:
    """As JPEG. An annotator gets only those of books that were leased to them."""
    return downloads.cover_response(member.project, member.person, number, side)


@router.patch("/books/{number}")
def correct_book(admin: AsAdmin, number: Id, body: Correction) -> BookWithRuling:
    """Its answers stay with it."""
    changes = body.model_dump(exclude_unset=True, exclude={"replaces"})
    changes |= {"cover": decoded_cover(body.cover)} if "cover" in changes else {}
    editing.edit_book(admin.project, number, changes, admin.person.id, body.replaces)
    return get_book(admin, number)


@router.delete("/books/{number}", status_code=204)
def remove_book(admin: AsAdmin, number: Id, erase: bool = False) -> None:
    """Takes it out of the queues, figures and exports. With `erase`, its text and cover go for good."""
    removed = editing.remove_books(admin.project, [number])
    if not (erasing.erase_books(admin.project, [number]) if erase else removed):
        raise NotFoundError(f"There is no book {number}. It may have been removed.")


@router.post("/books/{number}/restore")
def restore_book(admin: AsAdmin, number: Id) -> BookWithRuling:
    editing.remove_books(admin.project, [number], undo=True)
    return get_book(admin, number)


@router.get("/duplicates")
def find_duplicates(reader: AsReader, limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100) -> Duplicates:
    return Duplicates(groups=[[row.id for row in rows] for rows in merging.find_duplicates(reader.project, limit)])


@router.post("/books/{number}/merge")
def merge_books(admin: AsAdmin, number: Id, body: Numbers) -> BookWithRuling:
    """This book gets the answers of the others, which are removed."""
    merging.merge_books(admin.project, number, body.numbers, admin.person.id)
    return get_book(admin, number)
