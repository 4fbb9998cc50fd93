"""The labelling and review screens. Each is one component with its own script, which talks to `api/work.py`."""

import gradio as gr

from imagine_app.pages.page import Page, script
from imagine_app.rendering import render


def _screen(name: str) -> None:
    gr.HTML(render(f"desk.html:{name}"), js_on_load=script(name), apply_default_css=False)


def build_label(_: Page) -> None:
    _screen("label")


def build_review(_: Page) -> None:
    _screen("review")
