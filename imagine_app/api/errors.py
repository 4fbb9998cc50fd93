"""The product's errors as HTTP answers: `{"error": message}` with a fitting status."""

import re
from tempfile import gettempdir

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from annotation.errors import ConflictError, ForbiddenError, NotFoundError, NotSignedInError, ThrottledError
from imagine.environment import home
from imagine.errors import ImagineError, InputError, TooLargeError, first_problem

_STATUS = {
    TooLargeError: 413,
    ConflictError: 409,
    InputError: 400,
    NotSignedInError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ThrottledError: 429,
}


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 503)


def public_message(error: Exception | str) -> str:
    """What a page or an HTTP answer says of an error. Of a path on the server, only the last name stays."""
    message = (error.strerror if isinstance(error, OSError) else None) or str(error)
    roots = "|".join(re.escape(str(root)) for root in (home(), gettempdir()))  # these may have spaces
    return re.sub(rf"""(?<![^\s'"(])(?:{roots}|[A-Za-z]:)?(?:[/\\][^\s/\\'"]+)*[/\\](?=[^\s/\\])""", "", message)


def error_response(error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": first_problem(error.errors())}, 422)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": public_message(error)}, status_of(error))


def handle_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return error_response(error)

    for kind in (ImagineError, RequestValidationError, HTTPException, OSError):
        app.add_exception_handler(kind, handle)
