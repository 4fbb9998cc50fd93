"""`POST /api/predict` and `GET /api/health`."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import JSONResponse

from imagine.books.rows import typed_book
from imagine_app.api.access import PUBLIC, Shared

router = APIRouter(prefix="/api", dependencies=PUBLIC)
Text = Annotated[str, Form()]


@router.post("/predict")
def predict(
    services: Shared,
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

    return services.in_turn(answer)


@router.get("/health")
async def health(services: Shared) -> JSONResponse:
    """200 once predictions can be served."""
    return (
        JSONResponse({"error": services.model_problem}, 503)
        if services.model_problem
        else JSONResponse({"status": "ok"})
    )
