"""What every request passes, Gradio's included: no cross-site writes, a size limit, the page's role, and safe headers."""

from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from annotation.accounts.permissions import Permission
from annotation.errors import ForbiddenError, NotSignedInError
from imagine.books.images import MAX_COVER_BYTES
from imagine.errors import ImagineError
from imagine_app.api.access import PAGES, person_of
from imagine_app.api.errors import error_response, status_of
from imagine_app.services import Services
from imagine_app.ui.rendering import render

MAX_BODY_BYTES = 4 * 2**20
MAX_UPLOAD_BYTES = 100 * 2**20
MAX_IMPORT_BYTES = 4 * 2**30  # for admins

_HEADERS = {
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
# Gradio's routes that fetch other addresses, record, or share a session's state. No page uses them.
_UNUSED = (
    "/gradio_api/proxy",
    "/gradio_api/file=http",
    "/gradio_api/file/",
    "/gradio_api/deep_link",
    "/gradio_api/process_recording",
    "/gradio_api/component_server",
)


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self.services = app, services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, received, limit = Request(scope), 0, MAX_BODY_BYTES

        def check_size(size: int) -> None:
            if size > limit:
                raise HTTPException(413, f"The upload is larger than the limit of {limit >> 20} MB.")

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check_size(received)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in (
                    _HEADERS
                    | (
                        {}
                        if scope["path"].startswith(("/assets", "/static"))
                        else {"Cache-Control": "private, no-cache"}
                    )
                ).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            if scope["path"].startswith(_UNUSED):
                raise HTTPException(404)
            if request.method not in {"GET", "HEAD"}:
                self._refuse_cross_site(request)
                limit = await self._limit(request)
                check_size(int(request.headers.get("content-length", 0)))
            answer = await self._turn_away(request) or self.app
        except (ImagineError, HTTPException) as error:
            answer = error_response(error)
        return await answer(scope, limited, with_headers)

    def _refuse_cross_site(self, request: Request) -> None:
        """Browsers say where a request comes from. Programs say nothing, and have no one else's cookie to borrow."""
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        own = {request.headers.get("host"), urlsplit(self.services.public_url).netloc} - {""}
        if (site and site not in {"same-origin", "none"}) or (
            not site and origin and origin.partition("://")[2] not in own
        ):
            raise ForbiddenError("Requests from other sites are refused.")

    async def _limit(self, request: Request) -> int:
        if request.scope["path"] == "/gradio_api/upload":
            person = await run_in_threadpool(person_of, self.services, request.cookies)
            return MAX_IMPORT_BYTES if Permission.MANAGE.allows(person) else MAX_UPLOAD_BYTES
        return MAX_COVER_BYTES + 2**19 if request.scope["path"] == "/api/predict" else MAX_BODY_BYTES

    async def _turn_away(self, request: Request) -> Response | None:
        page = request.scope["path"].strip("/")
        if page not in PAGES or PAGES[page][1] is Permission.VISIT:
            return None
        try:
            PAGES[page][1].check(await run_in_threadpool(person_of, self.services, request.cookies))
        except NotSignedInError:
            return RedirectResponse(f"sign-in?next={page}", 303)
        except ImagineError as error:
            return HTMLResponse(
                render("sign_in.html", heading="This page is closed", problem=str(error)), status_of(error)
            )
        return None
