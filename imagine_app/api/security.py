"""What every request passes, Gradio's included: no cross-site writes, limits on bodies, the page's role, and safe headers."""

import asyncio
import json
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from annotation.errors import ForbiddenError, NotSignedInError
from annotation.projects.directory import enter
from imagine.books.images import MAX_COVER_BYTES
from imagine.errors import ImagineError, InputError
from imagine_app.api.access import API_V1, PAGES, client_of, identify, page_address
from imagine_app.api.errors import error_response, status_of
from imagine_app.budgets import Budget
from imagine_app.services import Services
from imagine_app.ui.rendering import render
from imagine_app.uploads import MB, upload_folder

MAX_BODY_BYTES = 4 * MB
_COVER_UPLOADS = ("/api/predict", "/gradio_api/upload")
_LARGE_JSON = re.compile(f"{API_V1}(/projects/[^/]+)?/(predictions|books.*|taxonomy|projects)")
_FILE_UPLOADS = re.compile(f"/api/uploads|{API_V1}/projects/[^/]+/imports")
_UNCHARGED_BYTES = 2**16  # a smaller body counts against no budget
_STALLED_SECONDS = 60
_HANDLERS = "/gradio_api/queue/join"

_HEADERS = {
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
# Gradio's routes that fetch other addresses or share a session's state. No page uses them.
_UNUSED = ("/gradio_api/proxy", "/gradio_api/file=http", "/gradio_api/file/", "/gradio_api/deep_link")
_GRADIO_WRITES = {_HANDLERS, "/gradio_api/upload", "/gradio_api/cancel", "/gradio_api/reset"}  # all that pages use


class _Body:
    """A request's `receive` that ends a body which stalls or passes `limit`. What `read` took is given again."""

    def __init__(self, receive: Receive) -> None:
        self.limit = MAX_BODY_BYTES
        self._receive, self._size, self._ended = receive, 0, False
        self._again: list[Message] = []

    def check_size(self, size: int) -> None:
        if size > self.limit:
            raise HTTPException(413, f"The upload is larger than the limit of {self.limit // MB} MB.")

    async def __call__(self) -> Message:
        if self._again:
            return self._again.pop()
        try:
            async with asyncio.timeout(None if self._ended else _STALLED_SECONDS):
                message = await self._receive()
        except TimeoutError as error:
            raise HTTPException(408, "The upload stopped arriving.") from error
        self._size, self._ended = self._size + len(message.get("body", b"")), not message.get("more_body")
        self.check_size(self._size)
        return message

    async def read(self, scope: Scope) -> bytes:
        data = await Request(scope, self).body()
        self._again.append({"type": "http.request", "body": data})
        return data


def _refuse_foreign_file(value: dict[str, Any]) -> dict[str, Any]:
    """Gradio would download a file that a handler's input names by a web address."""
    if "meta" in value and value.get("path") and not Path(str(value["path"])).is_relative_to(upload_folder()):
        raise InputError("Only an uploaded file can be used.")
    return value


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self.services = app, services
        self._bodies = Budget(128 * MB, 512 * MB, "You are sending too much at once. Try again in a moment.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, body, path = Request(scope), _Body(receive), scope["path"]

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if not path.startswith(("/assets", "/static")):
                    headers.setdefault("Cache-Control", "private, no-cache")
            await send(message)

        with ExitStack() as held, suppress(ClientDisconnect):
            try:
                writes = request.method not in {"GET", "HEAD"}
                if path.startswith(_UNUSED) or (
                    writes and path.startswith("/gradio_api") and path not in _GRADIO_WRITES
                ):
                    raise HTTPException(404)
                if writes:
                    self._refuse_cross_site(request)
                    await self._limit_body(request, body, held)
                    if path == _HANDLERS:
                        await self._check_handler_call(request, body)
                answer = await self._in_place_of_page(request) or self.app
            except (ImagineError, HTTPException) as error:
                answer = error_response(error)
            await answer(scope, body, with_headers)

    def _refuse_cross_site(self, request: Request) -> None:
        """Browsers say where a request comes from. Programs say nothing, and have no one else's cookie to borrow."""
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        own = {request.headers.get("host"), urlsplit(self.services.public_url).netloc} - {""}
        if (site and site not in {"same-origin", "none"}) or (
            not site and origin and origin.partition("://")[2] not in own
        ):
            raise ForbiddenError("Requests from other sites are refused.")

    async def _limit_body(self, request: Request, body: _Body, held: ExitStack) -> None:
        """A large body is charged to its client until it has been answered."""
        stated, path = int(request.headers.get("content-length", 0)), request.scope["path"]
        if _FILE_UPLOADS.fullmatch(path):  # the route checks the stated size against the client's quota
            body.limit = stated
            return
        if path in _COVER_UPLOADS:
            body.limit = MAX_COVER_BYTES + MB // 2
        elif _LARGE_JSON.fullmatch(path):
            body.limit = 2 * MAX_BODY_BYTES
        body.check_size(stated)
        if (size := body.limit if "transfer-encoding" in request.headers else stated) > _UNCHARGED_BYTES:
            held.enter_context(self._bodies.holding(await client_of(request, self.services), size))

    async def _check_handler_call(self, request: Request, body: _Body) -> None:
        """A call that the handler's queue has no room for gets 429 here, and never enters Gradio's queue."""
        try:
            call = json.loads(await body.read(request.scope), object_hook=_refuse_foreign_file)
            queue = self.services.handler_queues[call["fn_index"]]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError("The server does not know this request. Reload the page.") from error
        queue.budget.check(await client_of(request, self.services))

    async def _in_place_of_page(self, request: Request) -> Response | None:
        """For a page that the person may not open: the sign-in form, or the reason.

        Someone who names no project, and is not in the first, is sent to their own.
        """
        page, named = request.scope["path"].strip("/"), request.query_params.get("project")
        if page not in PAGES:
            return None
        try:
            _, person = await run_in_threadpool(identify, self.services, request)
            if person and not (person.role or named):
                own, _ = await run_in_threadpool(enter, self.services.store, person)
                if not own.is_first:
                    return RedirectResponse(page_address(page, own), 303)
            PAGES[page][1].check(person)
        except NotSignedInError:
            return RedirectResponse(f"sign-in?{urlencode({'next': page} | ({'project': named} if named else {}))}", 303)
        except ImagineError as error:
            return HTMLResponse(
                render("sign_in.html", heading="This page is closed", problem=str(error)), status_of(error)
            )
        return None
