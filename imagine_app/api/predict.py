"""`POST /api/predict` and `GET /api/health`."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import JSONResponse

from imagine.books.rows import typed_book
from imagine_app.api.access import PUBLIC, Caller, Shared
from imagine_app.api.errors import public_message

router = APIRouter(prefix="/api", dependencies=PUBLIC)
Text = Annotated[str, Form()]


@router.post("/predict")
async def predict(
    services: Shared,
    client: Caller,
    cover: UploadFile | None = None,
    title: Text = "",
    blurb: Text = "",
    authors: Annotated[list[str] | None, Form()] = None,
    publisher: Text = "",
) -> Any:
    """The genres of one book, from any of its fields. Nothing is kept."""

    def answer() -> Any:
        image = cover.file.read() if cover and (cover.filename or cover.size) else None
        book = typed_book(image, title, blurb, authors or (), publisher)
        return services.model().score_one(book).predictions()[0]

    return await services.queues["book"].run(client, answer)


@router.get("/health")
async def health(services: Shared) -> JSONResponse:
    """200 once predictions can be served."""
    problem = services.models.problem
    return JSONResponse({"error": public_message(problem)}, 503) if problem else JSONResponse({"status": "ok"})
