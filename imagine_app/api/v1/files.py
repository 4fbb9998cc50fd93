"""Importing books into a project, and exporting them."""

from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import Header, Path, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from annotation.exchange import importing, imports
from annotation.exchange.exporting import What
from annotation.exchange.report import Report
from annotation.labelling.answers import Id
from imagine.books.book_file import BookFile
from imagine.books.columns import parse_chosen_columns
from imagine.progress import listening
from imagine_app.api import downloads
from imagine_app.api.access import Shared
from imagine_app.api.v1.common import AsAdmin, AsReader, Given, Paged, Paging, new_router
from imagine_app.api.v1.predictions import GivenBook
from imagine_app.budgets import Client
from imagine_app.uploads import IMPORT_LIMITS

router = new_router("imports and exports")
MAX_BOOKS = 1000
_FILE = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}


class LabelledBook(GivenBook):
    category: str | None = None
    genres: list[str] | None = Field(None, description="the names or ids of nodes at any depth")
    subgenres: list[str] | None = None


class NewBooks(Given):
    books: list[LabelledBook] = Field(max_length=MAX_BOOKS)
    name: str = Field("API", max_length=200, description="under which the import is listed")


class ImportReport(BaseModel):
    id: int | None = Field(description="the import's; null for a preview, and if nothing changed")
    summary: str
    counts: dict[str, int] = Field(description="those that are not 0, such as `added`, `changed` and `known`")
    problems: list[str] = Field(description="rows that were rejected, or lost a value")
    notes: list[str] = Field(description="which columns, sheets and covers were used, and which were not")

    @classmethod
    def of(cls, report: Report) -> ImportReport:
        found = report.counts()
        return cls(
            id=report.import_id, summary=str(report), counts=found, problems=report.problems(), notes=report.notes
        )


class Import(BaseModel):
    id: int
    file: str
    created: datetime
    person: str | None
    summary: str
    counts: dict[str, int]


class Imports(Paged):
    imports: list[Import]


@router.post("/books")
async def add_books(admin: AsAdmin, services: Shared, body: NewBooks) -> ImportReport:
    """Imports books that are given as JSON. One whose id is known is updated."""
    rows = (book.row(number) for number, book in enumerate(body.books, 1))
    work = partial(importing.import_books, admin.project, rows, body.name, person=admin.person)
    return ImportReport.of(await services.queues["import"].run(Client.of(admin.person, ""), work))


@router.post("/imports", openapi_extra=_FILE)
async def import_file(
    admin: AsAdmin,
    services: Shared,
    request: Request,
    content_length: Annotated[int, Header(ge=0, include_in_schema=False)],
    name: Annotated[str, Query(description="the file's name, whose ending tells its format")],
    column: Annotated[tuple[str, ...], Query(description="FIELD=HEADER; may be repeated")] = (),
    preview: Annotated[bool, Query(description="only report what an import would do")] = False,
) -> ImportReport:
    """The request's body is the file, in any format that IMAGINE reads. A zip may hold a table with its covers."""
    client, columns = Client.of(admin.person, ""), parse_chosen_columns(column)
    upload = await services.uploads.add(client, name, content_length, request.stream())

    def work() -> ImportReport:
        with services.uploads.reading(upload.id):
            source = BookFile(upload.path, uploaded=True, columns=columns)
            source.limits = IMPORT_LIMITS
            with listening(lambda *_: None):  # with `progress` the file is read first, so a damaged one adds nothing
                return ImportReport.of(
                    importing.import_file(admin.project, source, admin.person, preview, progress=True)
                )

    try:
        return await services.queues["import"].run(client, work)
    finally:
        services.uploads.remove(upload.id)


@router.get("/imports")
def list_imports(reader: AsReader, paging: Paging) -> Imports:
    found, following = paging.cut(imports.list_imports(reader.project), lambda entry: entry["id"])
    return Imports(imports=[Import(**entry) for entry in found], next=following)


@router.delete("/imports/{import_id}")
def undo_import(admin: AsAdmin, import_id: Id, with_answers: bool = False) -> imports.Undone:
    """Its books go, and its changes are reverted. 409 if people have answered them, unless `with_answers`."""
    return imports.undo_import(admin.project, import_id, with_answers)


@router.get("/imports/{import_id}/enriched", response_class=FileResponse)
def export_enriched(reader: AsReader, import_id: Id) -> FileResponse:
    """The imported file itself, with only the project's final labels added."""
    return downloads.download_enriched(reader.project, reader.person, import_id)


@router.get("/exports/{what}.{ending}", response_class=FileResponse)
def export(reader: AsReader, what: What, ending: Annotated[str, Path(pattern="^[a-z]{1,10}$")]) -> FileResponse:
    """Such as `labels.csv`, `answers.jsonl`, or `books.zip`, which alone has the covers."""
    return downloads.download_export(reader.project, reader.person, what, f".{ending}")
