"""A FastAPI app with the product's error answers and security middleware."""

from collections.abc import Iterable
from importlib.metadata import version

from fastapi import APIRouter, FastAPI

from imagine_app.api.errors import handle_errors
from imagine_app.api.security import SecurityMiddleware
from imagine_app.services import Services


def api_app(services: Services, routers: Iterable[APIRouter]) -> FastAPI:
    app = FastAPI(
        title="IMAGINE", version=version("imagine"), docs_url=None, redoc_url=None, openapi_url="/api/openapi.json"
    )
    app.state.services = services
    handle_errors(app)
    app.add_middleware(SecurityMiddleware, services=services)
    for router in routers:
        app.include_router(router)
    return app
