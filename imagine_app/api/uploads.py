"""Receiving the pages' uploads, keeping them while they are shown, and giving back what was made from them."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, UploadFile
from fastapi.responses import FileResponse

from annotation.errors import NotFoundError
from imagine_app.api.access import PUBLIC, Caller, Shared

router = APIRouter(dependencies=PUBLIC, include_in_schema=False)


@router.get("/api/uploads")
def check_room(services: Shared, client: Caller, size: Annotated[int, Query(ge=0)]) -> None:
    """A browser reads no refusal until it has sent the whole file, so the page asks first."""
    services.uploads.check(client, size)


@router.post("/api/uploads")
async def add(
    services: Shared, client: Caller, request: Request, name: str, content_length: Annotated[int, Header(ge=0)]
) -> dict[str, str]:
    """The request's body is the file."""
    return {"id": (await services.uploads.add(client, name, content_length, request.stream())).id}


@router.post("/gradio_api/upload")
async def add_cover(services: Shared, client: Caller, files: UploadFile) -> list[str]:
    """In place of Gradio's route, which has no quota and gives two people's equal files one path."""

    async def chunks() -> AsyncIterator[bytes]:
        while chunk := await files.read(2**20):
            yield chunk

    return [str((await services.uploads.add(client, files.filename or "", files.size or 0, chunks())).path)]


@router.put("/api/uploads/{key}")
def keep(services: Shared, key: str) -> None:
    services.uploads.get(key)


@router.delete("/api/uploads/{key}")
def remove(services: Shared, key: str) -> None:
    services.uploads.remove(key)


@router.get("/api/uploads/{key}/result")
def download_result(services: Shared, key: str) -> FileResponse:
    if not (path := services.uploads.get(key).result):
        raise NotFoundError("Nothing has been made from this upload.")
    return FileResponse(path, filename=path.name, headers={"Cache-Control": "no-store"})
