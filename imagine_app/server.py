"""The web app: the HTTP API and the sign-in forms, with the Gradio pages mounted last."""

import warnings
from importlib.resources import files

import gradio as gr
from fastapi import FastAPI
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles

from imagine.books.images import MAX_COVER_BYTES
from imagine.files import read_text
from imagine_app.api import downloads, predict, sign_in, uploads, v1, work
from imagine_app.api.application import api_app
from imagine_app.services import Services
from imagine_app.ui.pages import build_site
from imagine_app.ui.pages.theme import THEME
from imagine_app.ui.rendering import STATIC

ROUTERS = (predict.router, *v1.ROUTERS, sign_in.router, work.router, downloads.router, uploads.router)


def create_app(services: Services) -> FastAPI:
    app = api_app(services, ROUTERS)
    app.mount(
        "/ui/plotly", GZipMiddleware(StaticFiles(directory=str(files("plotly") / "package_data")), compresslevel=1)
    )
    app.mount("/ui", StaticFiles(directory=STATIC))
    warnings.filterwarnings("ignore", "SSR mode is not supported")  # Gradio says so even when it is turned off
    styles = "".join(f'<link rel="stylesheet" href="ui/{sheet.name}">' for sheet in sorted(STATIC.glob("*.css"))[::-1])
    scripts = "".join(f"<script>{read_text(STATIC / name)}</script>" for name in ("page.js", "result_stream.js"))
    return gr.mount_gradio_app(
        app,
        build_site(services),
        "/",
        theme=THEME,
        root_path=services.public_url or None,
        favicon_path=str(STATIC / "icon.svg"),
        head=styles + scripts,
        footer_links=[],
        run_history=False,
        show_error=False,
        max_file_size=MAX_COVER_BYTES,
        ssr_mode=False,
        enable_monitoring=False,
        pwa=False,
        mcp_server=False,
    )
