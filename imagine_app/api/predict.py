"""`POST /api/predict` and `GET /api/health`."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import JSONResponse

from imagine.books.rows import typed_book
from imagine.inference.prediction import parse_min_score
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
    language: Text = "",
    known_category: Text = "",
    audience: Text = "",
    min_score: Text = "",
    read_all: Annotated[bool, Form()] = False,
) -> Any:
    """The subjects of one book, from any of its fields. Nothing is kept."""
    least = parse_min_score(min_score)

    def answer() -> Any:
        image = cover.file.read() if cover and (cover.filename or cover.size) else None
        known = {"language": language, "known_category": known_category, "audience": audience}
        book = typed_book(image, title, blurb, authors or (), publisher, **known)
        return services.model().predict_one(book, min_score=least, read_all=read_all)

    return await services.queues["book"].run(client, answer)


@router.get("/health")
async def health(services: Shared) -> JSONResponse:
    """200 once predictions can be served."""
    problem = services.models.problem
    return JSONResponse({"error": public_message(problem)}, 503) if problem else JSONResponse({"status": "ok"})
