"""The order in which a starting server gets ready. Importing Gradio and loading the model each take seconds, and hold up
every other thread, so they take turns: the model first, unless a page has been asked for."""

from contextlib import suppress

import anyio
from anyio.to_thread import run_sync
from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from imagine.errors import ImagineError
from imagine_app.api import predict
from imagine_app.api.application import api_app
from imagine_app.budgets import Client
from imagine_app.services import Services

_ACCEPT_SECONDS = 0.03  # for the requests that came before the server could accept them
_MODEL_SECONDS = 6  # a first start downloads and converts the encoders, and the pages do not wait for that
_PREDICTION_SECONDS = 0.5  # for a program that predicts as soon as the server is healthy


class StartingApp:
    """An ASGI app that serves `/api/predict` and `/api/health` at once. Any other request waits for the whole app."""

    def __init__(self, services: Services) -> None:
        self._services, self._app = services, api_app(services, [predict.router])
        self._early_paths = {getattr(route, "path", "") for route in predict.router.routes}
        self._page_wanted, self._ready = anyio.Event(), anyio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in self._early_paths:
            self._page_wanted.set()
            await self._ready.wait()
        await self._app(scope, receive, send)

    async def run(self) -> None:
        """Gets ready, then keeps Gradio's queue and the periodic tasks running until it is cancelled."""
        if not await self._page_wanted_within(_ACCEPT_SECONDS):
            with anyio.move_on_after(_MODEL_SECONDS), suppress(ImagineError):  # `/api/health` gives the cause
                await self._load_model()
            await self._page_wanted_within(_PREDICTION_SECONDS)
        app = await run_sync(self._create_whole_app, abandon_on_cancel=True)
        async with app.router.lifespan_context(app):
            with self._services.running():
                self._app = app
                self._ready.set()
                await anyio.sleep_forever()

    async def _load_model(self) -> None:
        """The predictions that are waiting go before the cover encoder and the OCR, which they may not need."""
        await run_sync(self._services.models.get, abandon_on_cancel=True)
        await self._services.queues["book"].run(Client("this server"), lambda: None)
        if not self._page_wanted.is_set():
            await run_sync(self._services.models.warm_up, abandon_on_cancel=True)

    async def _page_wanted_within(self, seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await self._page_wanted.wait()
        return self._page_wanted.is_set()

    def _create_whole_app(self) -> FastAPI:
        from imagine_app.server import create_app

        return create_app(self._services)
