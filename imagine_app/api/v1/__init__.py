"""The versioned JSON API. docs/api.md describes it."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.openapi.utils import get_openapi

from imagine_app.api.v1 import (
    agreement,
    books,
    files,
    labelling,
    models,
    people,
    predictions,
    projects,
    rounds,
    scheme,
    settling,
)

_DESCRIPTION = """Send a personal token as `Authorization: Bearer TOKEN`. It has its owner's role in each project.

A list is oldest first. While its `next` is not null, ask again with `after` set to it."""


_MODULES = (predictions, projects, scheme, people, books, files, rounds, labelling, agreement, settling, models)
description = APIRouter(include_in_schema=False)
ROUTERS = (description, *(module.router for module in _MODULES))


@description.get("/api/v1/openapi.json")
def describe(request: Request) -> dict[str, Any]:
    routes = [route for router in ROUTERS for route in router.routes]
    return get_openapi(title=request.app.title, version=request.app.version, description=_DESCRIPTION, routes=routes)
