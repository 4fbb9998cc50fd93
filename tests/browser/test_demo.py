"""The public pages, with the shipped weights."""

import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from imagine.books.images import encode_image, open_cover
from imagine.books.samples import example_books
from imagine.recipes.catalogue import recipes
from tests.support.browser import click_point, open_page
from tests.support.openlibrary import FOUND, MISSING, mock_open_library
from tests.support.server import Server, wait_for

CRIME = example_books()[1]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    home, scratch = tmp_path_factory.mktemp("demo"), tmp_path_factory.mktemp("scratch")
    with mock_open_library() as environment, Server(home, TMPDIR=str(scratch), **environment) as server:
        server.scratch = scratch
        yield server.wait_for_model()


@pytest.fixture
def page(browser, app):
    page = open_page(browser, app.url)
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    yield page
    assert page.faults == []
    page.context.close()


def upload(page, name, data, kind):
    page.locator("#cover input[type=file]").first.set_input_files({"name": name, "mimeType": kind, "buffer": data})


def test_a_cover_and_a_blurb_give_genres_and_a_route(page, app, model):
    Image.open(io.BytesIO(CRIME.cover)).save(heic := io.BytesIO(), "HEIF", quality=95)
    upload(page, "phone.heic", heic.getvalue(), "image/heic")
    expect(page.locator('#cover img[src^="data:"]')).to_be_visible()
    page.get_by_label("Title", exact=True).fill(CRIME.title)
    page.get_by_label("Blurb").fill(CRIME.blurb)
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator(".verdict h2")).to_contain_text("Fiction")
    expect(page.locator(".genres")).to_contain_text("Mystery")
    expect(page.locator(".node.lit")).to_have_attribute("data-branch", model.predict([CRIME])[0]["branch"])
    expect(page.locator(".verdict q")).to_contain_text("MIDNIGHT")
    expect(page.locator("#answer .plot").first.locator(".point path")).to_have_count(8)
    assert [path for path in app.scratch.glob("imagine-*/**/*") if path.is_file()] == []


def test_the_examples_show_the_gate_at_work(page):
    for example, branch in (("Junk blurb", "visual"), ("Blank cover", "textual")):
        page.get_by_role("button", name=example).click()
        expect(page.locator(".node.lit")).to_have_attribute("data-branch", branch)
        expect(page.locator(".why")).to_contain_text("likely")


def test_bad_input_gets_a_plain_message(page):
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator("#answer")).to_contain_text("at least one")
    upload(page, "cover.jpg", b"no image", "image/jpeg")
    expect(page.get_by_text("not a readable image")).to_be_visible()


def test_filling_in_from_an_isbn(page):
    page.get_by_role("button", name="Fill in from an ISBN").click()
    page.get_by_role("textbox", name="ISBN").fill(MISSING)
    page.get_by_role("button", name="Look up").click()
    expect(page.get_by_text("has no book")).to_be_visible()
    page.get_by_role("textbox", name="ISBN").fill(FOUND)
    page.get_by_role("button", name="Look up").click()
    expect(page.get_by_label("Authors")).to_have_value("A. Cook")
    expect(page.locator('#cover img[src^="data:"]')).to_be_visible()


def test_a_table_comes_back_with_predictions(page):
    page.get_by_role("tab", name="A table of books").click()
    table = {
        "name": "books.csv",
        "mimeType": "text/csv",
        "buffer": f'id;title;blurb\n1;=A1;"{CRIME.blurb}"\n2;;\n'.encode(),
    }
    page.get_by_role("tabpanel").locator("input[type=file]").first.set_input_files(table)
    expect(page.get_by_label("books.csv")).to_be_visible()
    page.get_by_role("button", name="Classify the table").click()
    expect(page.locator("#table-result")).to_contain_text("Row 3")
    with page.expect_download() as download:
        page.locator('a[download="predictions.csv"]').last.click()
    assert re.search("1,'=A1,.*Mystery", download.value.path().read_text())


def test_nothing_overflows_a_phone(browser, app):
    page = open_page(browser, app.url, size=(390, 800))
    page.get_by_role("button", name="Cookbook").click()
    expect(page.locator(".route")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_inspector_goes_from_a_chart_to_a_book_to_a_what_if(page):
    page.get_by_role("link", name="Inspector").click()
    expect(page.locator("#overview")).to_contain_text("as recorded")
    page.get_by_label("Books", exact=True).click()
    page.get_by_role("option", name="The sample books").click()
    page.locator("#inspect").click()
    expect(page.locator("#listing")).to_contain_text("24 books")
    click_point(page, "F1 by genre", ".point path")
    expect(page.locator("#listing h3")).not_to_contain_text("24 books")
    page.locator("#listing .title").first.click()
    expect(page.locator("#details")).to_contain_text("Similar labelled books")
    expect(page.locator("#influences .regions span")).to_have_count(12)
    page.get_by_label("Replace the title and blurb with").fill("Paperback, good condition")
    expect(page.locator("#what-if .node.lit")).to_have_attribute("data-branch", "visual")
    page.get_by_role("radio", name="Textual").check()
    expect(page.locator("#what-if .why")).to_contain_text("forced")
    with page.expect_download() as download:
        page.locator('section[aria-label="Routes"]').get_by_text("CSV").click()
    assert wait_for(download.value.path().read_text).startswith("\ufeffinputs,branch,category,books")


def test_the_typography_panel_boxes_and_weighs_the_covers_words(page):
    page.get_by_role("button", name=CRIME.id).click()
    expect(page.locator(".typography table")).to_contain_text("MIDNIGHT")
    weights = page.locator(".typography td:has(.weight)").all_inner_texts()
    assert page.locator(".boxed span").count() == len(weights) > 2
    assert sum(int(weight.strip(" %")) for weight in weights) == pytest.approx(100, abs=len(weights) / 2)
    page.get_by_role("button", name="Blank cover").click()
    expect(page.locator(".typography")).to_have_count(0)


def test_the_inspector_shows_the_recipes_compared(page):
    page.get_by_role("link", name="Inspector").click()
    page.get_by_role("tab", name="Recipes compared").click()
    expect(page.locator("#recipes td:first-child")).to_have_text(list(recipes()))


def test_a_cover_comes_from_the_clipboard(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate(
        "bytes => navigator.clipboard.write("
        "[new ClipboardItem({'image/png': new Blob([new Uint8Array(bytes)], {type: 'image/png'})})])",
        list(encode_image(open_cover(CRIME.cover), "PNG")),
    )
    page.get_by_role("button", name="Paste from clipboard").click()
    expect(page.locator('#cover img[src^="data:"]')).to_be_visible()
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator("#answer")).to_contain_text("MIDNIGHT")


def test_a_cover_comes_from_the_camera(page):
    page.context.grant_permissions(["camera"])
    page.get_by_role("button", name="Capture from camera").click()
    page.get_by_role("button", name="Click to Access Webcam").click()
    page.wait_for_function("document.querySelector('#cover video')?.currentTime > 0")
    page.get_by_role("button", name="capture photo").click()
    expect(page.locator('#cover img[src^="data:"]')).to_be_visible()
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator("#answer .verdict")).to_be_visible()
