"""Real Chromium, found on PATH or in IMAGINE_TEST_CHROMIUM."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from imagine_app.api.access import COOKIE
from tests.support.server import wait_for

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("IMAGINE_TEST_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
_PATIENCE = 1000 * int(os.environ.get("IMAGINE_TEST_PATIENCE", 120))  # seconds that a test waits for a page
_FLAGS = ["--disable-gpu", "--disable-quic", "--use-fake-device-for-media-stream"]


@contextmanager
def chromium():
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()


def open_page(browser, url, path="", secret=None, size=(1366, 768), **options):
    """The page also lists its script errors, and its requests to anywhere but the app, in `faults`."""
    options.setdefault("reduced_motion", "reduce")  # a page that is still scrolling would move away under the mouse
    context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
    if secret:
        context.add_cookies([{"name": COOKIE, "value": secret, "url": url}])
    page = context.new_page()
    page.set_default_timeout(_PATIENCE)
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or page.faults.append(sent.url))
    page.goto(f"{url}/{path}")
    return page


def open_tab(page, name):
    _reveal(page.get_by_role("tab", name=name))


def open_section(page, name):
    _reveal(page.get_by_role("button", name=name))


def _reveal(heading):
    """One frame after it first shows fields, Gradio sets their values again, which would undo what was typed by then."""
    heading.click()
    heading.page.evaluate("async () => { for (const _ of Array(3)) await new Promise(requestAnimationFrame); }")


def choose(page, label, option):
    page.get_by_label(label, exact=True).filter(visible=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def choose_file(page, field, name, data, wait=True):
    """Uploads `data`, bytes or a file's path, in the visible field labelled "Table" or "Covers"."""
    box = page.locator(".upload:visible", has=page.get_by_label(field, exact=True))
    given = {"name": name, "mimeType": "application/octet-stream", "buffer": data} if isinstance(data, bytes) else data
    box.locator("input").set_input_files(given)
    if wait:
        expect(box).to_have_class("upload uploaded")
    return box


@contextmanager
def held_requests(page, pattern):
    """The page's matching POST requests wait for the end of the block. Gives a function that waits for the first."""
    held = []
    page.route(pattern, lambda route: held.append(route) if route.request.method == "POST" else route.continue_())

    def first():
        for _ in range(_PATIENCE // 50):
            if held:
                return
            page.wait_for_timeout(50)
        raise AssertionError(f"no request to {pattern}")

    yield first
    for route in held:
        route.continue_()
    page.unroute(pattern)


def shown_book(page, other_than=None):
    """The id of the book on the labelling or review screen."""
    main = page.locator(f'.screen-main[data-book]:not([data-book="{other_than}"])')
    return int(main.get_attribute("data-book"))


def type_labels(page, category_key, *genres):
    page.keyboard.press(category_key)
    for genre in genres:
        page.keyboard.type(f"{genre}\n")
    page.keyboard.press("Enter")


def click_point(page, chart, mark):
    """A real mouse click on the first mark of a Plotly chart."""
    plot = page.locator(f'section[aria-label="{chart}"] .plot[tabindex="0"]')  # drawn, and listening

    def hovered():
        """Plotly's layer for the mouse lies over the marks, hence `force`. It looks for a mark every 50 ms."""
        page.mouse.move(0, 0)
        plot.locator(mark).first.hover(force=True)
        page.wait_for_timeout(100)
        return plot.locator(".hovertext").count()

    wait_for(hovered)
    page.mouse.down()
    page.mouse.up()
