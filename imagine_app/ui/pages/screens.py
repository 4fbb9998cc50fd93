"""The labelling and review screens. Each is one component with its own script, which talks to `api/work.py`."""

import gradio as gr

from imagine_app.ui.pages.page import Page
from imagine_app.ui.rendering import render


def _import_script(module: str, call: str) -> str:
    return f"import(new URL('ui/{module}.js', document.baseURI)).then((module) => module.{call});"


def ignore_second_clicks() -> None:
    """For a Gradio page whose buttons change places when one is pressed."""
    gr.HTML(js_on_load=_import_script("double_press", "ignoreSecondClicks()"), apply_default_css=False)


def _screen(name: str) -> None:
    gr.HTML(render(f"screens.html:{name}"), js_on_load=_import_script(name, "mount(element)"), apply_default_css=False)


def build_label(_: Page) -> None:
    _screen("label")


def build_review(_: Page) -> None:
    _screen("review")
