"""The labelling and review screens. Each is one component with its own script, which talks to `api/work.py`."""

import gradio as gr

from imagine_app.ui.pages.page import Page
from imagine_app.ui.rendering import render


def _screen(name: str) -> None:
    script = f"import(new URL('ui/{name}.js', document.baseURI)).then((screen) => screen.mount(element));"
    gr.HTML(render(f"screens.html:{name}"), js_on_load=script, apply_default_css=False)


def build_label(_: Page) -> None:
    _screen("label")


def build_review(_: Page) -> None:
    _screen("review")
