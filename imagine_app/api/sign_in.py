"""Signing in and out, and the one-time links. These are plain forms, so that password managers work."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from annotation.accounts import people, sessions
from annotation.accounts.tokens import SESSION_DAYS
from annotation.errors import NotFoundError
from annotation.projects.directory import enter
from imagine.errors import ImagineError, InputError
from imagine_app.api.access import COOKIE, PUBLIC, Shared, home_page, page_address
from imagine_app.api.errors import status_of
from imagine_app.services import Services
from imagine_app.ui.rendering import render

router = APIRouter(dependencies=PUBLIC, include_in_schema=False)
Text = Annotated[str, Form()]


def _page(error: Exception | None = None, **values: Any) -> HTMLResponse:
    return HTMLResponse(
        render("sign_in.html", problem=str(error or ""), min_password=people.MIN_PASSWORD, **values),
        status_of(error) if error else 200,
    )


def _start_session(services: Services, request: Request, secret: str, page: str = "") -> Response:
    project, person = enter(
        services.store, sessions.signed_in(services.store, secret), request.query_params.get("project")
    )
    response = RedirectResponse(page_address(home_page(person.role if person else "", page or None), project), 303)
    secure = request.url.scheme == "https" or services.public_url.startswith("https:")
    response.set_cookie(COOKIE, secret, max_age=SESSION_DAYS * 86400, httponly=True, samesite="lax", secure=secure)
    return response


@router.get("/sign-in")
def sign_in_form() -> Response:
    return _page(heading="Sign in", form="sign-in")


@router.post("/sign-in")
def sign_in(services: Shared, request: Request, name: Text = "", password: Text = "", next: str = "") -> Response:
    try:
        return _start_session(
            services,
            request,
            sessions.sign_in(services.store, name, password, request.client.host if request.client else ""),
            next,
        )
    except ImagineError as error:
        return _page(error, heading="Sign in", form="sign-in", name=name)


@router.post("/sign-out")
def sign_out(services: Shared, request: Request) -> Response:
    sessions.sign_out(services.store, request.cookies.get(COOKIE, ""))
    response = RedirectResponse("./", 303)
    response.delete_cookie(COOKIE)
    return response


def _join_form(services: Services, token: str, error: Exception | None = None, name: str = "") -> Response:
    try:
        owner = people.link_owner(services.store, token)
    except NotFoundError as expired:
        return _page(expired, heading="This link no longer works")
    return _page(
        error,
        heading="Choose a password" if owner else "Make the first admin",
        form="join",
        name=owner or name,
        fixed_name=bool(owner),
    )


@router.get("/join")
def join_form(services: Shared, token: str = "") -> Response:
    return _join_form(services, token)


@router.post("/join")
def join(services: Shared, request: Request, token: str = "", name: Text = "", password: Text = "") -> Response:
    try:
        return _start_session(services, request, people.redeem(services.store, token, password, name))
    except (InputError, NotFoundError) as error:
        return _join_form(services, token, error, name)
