"""Covers, exports and model bundles. They go through these routes, never through Gradio's public file cache."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, Response
from starlette.background import BackgroundTask

from annotation.accounts.permissions import Person
from annotation.books.catalogue import cover_for
from annotation.errors import NotFoundError
from annotation.exchange.enriching import enrich_import, enriched_name
from annotation.exchange.exporting import What, export
from annotation.labelling import exposure
from annotation.labelling.answers import Id
from annotation.projects.directory import enter, project_name_of_book
from annotation.projects.project import Project
from imagine.books.images import encode_image, open_cover
from imagine.model.registry import versions
from imagine_app.api.access import InProject, Reader, Shared, SignedIn

router = APIRouter(prefix="/api")
Side = Annotated[int, Query(ge=32, le=2000, description="the longer one, in pixels")]


def download(name: str, write: Callable[[Path], object]) -> FileResponse:
    path = Path(mkdtemp(prefix="imagine-"), name)
    try:
        write(path)
    except BaseException:
        shutil.rmtree(path.parent)
        raise
    return FileResponse(
        path,
        filename=name,
        headers={"Cache-Control": "no-store"},
        background=BackgroundTask(shutil.rmtree, path.parent),
    )


def cover_response(project: Project, person: Person | None, book: int, side: int) -> Response:
    image = encode_image(open_cover(cover_for(project, person, book), side))
    headers = {"Cache-Control": "private, max-age=600", "Vary": "Cookie, Authorization"}
    return Response(image, media_type="image/jpeg", headers=headers)


@router.get("/covers/{book}")
def cover(services: Shared, person: SignedIn, book: Id, side: Side = 700) -> Response:
    """The book's number tells its project."""
    project, member = enter(services.store, person, project_name_of_book(services.store, book))
    if not (member and member.role):
        raise NotFoundError("There is no such cover.")
    return cover_response(project, member, book, side)


@router.get("/export")
def download_export(
    project: InProject,
    person: Reader,
    what: What = "books",
    suffix: Annotated[str, Query(pattern=r"^\.[a-z]{1,10}$")] = ".zip",
) -> FileResponse:
    response = download(f"{what}{suffix}", lambda path: export(project, what, path, covers=False))
    exposure.record_all(project, person)
    return response


@router.get("/imports/{number}/enriched")
def download_enriched(project: InProject, person: Reader, number: Id) -> FileResponse:
    response = download(enriched_name(project, number), lambda path: enrich_import(project, number, path))
    exposure.record_all(project, person)
    return response


@router.get("/models/{version}")
def download_model(project: InProject, _: Reader, version: str) -> FileResponse:
    if version not in (known := versions(project.models_folder)):
        raise NotFoundError("There is no such model version.")
    return download(
        f"{version}.zip", lambda path: shutil.make_archive(str(path.with_suffix("")), "zip", known[version][0])
    )
