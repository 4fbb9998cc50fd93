"""Importing books on the Books page."""

import io
import time
import zipfile

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from annotation.exchange.importing import import_file
from annotation.projects.directory import open_project
from annotation.store import schema
from imagine.books.samples import example_books
from imagine.progress import track
from imagine_app.ui.pages import books
from tests.support.browser import choose_file, held_requests, open_page, open_tab
from tests.support.embedded import embedded_server
from tests.support.server import wait_for
from tests.support.team import add_person, rows


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with embedded_server((project := open_project(folder=tmp_path_factory.mktemp("import"))).store) as server:
        server.project = project
        server.secret = add_person(project, "Admin", "admin")[1]
        yield server
    project.store.close()


@pytest.fixture
def page(browser, app):
    page = open_page(browser, app.url, "books", app.secret)
    open_tab(page, "Import")
    yield page
    assert page.faults == []
    page.context.close()


def test_a_double_press_waits_for_the_covers_and_imports_once(page, app):
    with zipfile.ZipFile(covers := io.BytesIO(), "w") as archive:
        archive.writestr("a.jpg", example_books()[1].cover)
    choose_file(page, "Table", "books.csv", b"title,cover\nWith a cover,a.jpg\n")
    with held_requests(page, "**/api/uploads?*") as first_request:
        choose_file(page, "Covers", "covers.zip", covers.getvalue(), wait=False)
        first_request()
        page.locator("#import").dblclick()
    expect(page.locator("#import-result .notice")).to_have_text("1 book added.")
    expect(page.locator(".upload.uploaded")).to_have_count(0)
    with page.expect_response("**/queue/join*"):
        page.locator("#import").click()
    page.wait_for_timeout(1000)  # for a wrong message to appear. Gradio's stream of results may never end
    expect(page.locator("#import-result .notice")).to_have_text("1 book added.")
    expect(page.locator(".toast-body")).to_have_count(0)
    [(cover,)] = rows(app.project, select(schema.book.c.cover).where(schema.book.c.title == "With a cover"))
    assert cover and not app.uploaded_files("*")


def test_a_refused_file_stays_and_gives_the_same_message_again(page, app):
    box = choose_file(page, "Table", "broken.xlsx", b"no workbook")
    for _ in range(2):
        with page.expect_response("**/queue/join*"):
            page.locator("#import").click()
        expect(page.locator("#import-result .problem")).to_contain_text("broken.xlsx")
    expect(box).to_contain_text("broken.xlsx")
    assert app.uploaded_files("broken.xlsx")
    box.get_by_role("button", name="Remove").click()
    expect(page.locator("#outcome")).to_contain_text("Bring in books")


def test_unknown_columns_are_chosen_with_a_preview_and_remembered(page, app):
    choose_file(page, "Table", "first.csv", b"Lager;Werk;Wer\nA1;Emma;Jane Austen\n")
    expect(page.locator("#outcome .problem")).to_contain_text("Choose the columns below.")
    page.get_by_label("First row").select_option(label="Is a header")
    page.locator('select[name="title"]').select_option(label="Werk")
    page.locator('select[name="authors"]').select_option(label="Wer")
    expect(page.locator(".sample td.title")).to_have_text(["EmmaJane Austen"])
    expect(page.locator(".sample")).to_contain_text("Columns not used: Lager.")

    page.reload()
    open_tab(page, "Import")
    choose_file(page, "Table", "second.csv", b"Lager;Werk;Wer\nA2;Persuasion;Jane Austen\n")
    page.locator("#import").click()
    expect(page.locator("#import-result")).to_contain_text("Werk → title, Wer → authors")
    assert rows(app.project, select(schema.book.c.id).where(schema.book.c.title == "Persuasion"))

    choose_file(page, "Table", "list.txt", b"Sanditon\nLady Susan\n")
    expect(page.locator('select[name="title"]')).to_have_value("auto")
    page.locator('select[name="title"]').select_option(label="Column 1: Sanditon")
    expect(page.locator(".sample td.title")).to_have_text(["Sanditon", "Lady Susan"])


def test_an_import_does_not_wait_for_the_preview_of_its_file(page, app, monkeypatch):
    states = []

    def endless_preview(project, source, person, preview=False, progress=False):
        if not preview:
            return import_file(project, source, person, progress=progress)
        states.append("started")
        try:
            for _ in track(range(12_000), "Reading", 0):
                time.sleep(0.01)
        except Exception:
            states.append("stopped")
            raise

    monkeypatch.setattr(books, "import_file", endless_preview)
    choose_file(page, "Table", "long.csv", b"title\nMiddlemarch\n")
    wait_for(lambda: states)
    page.locator("#import").click()
    expect(page.locator("#import-result .notice")).to_have_text("1 book added.")
    wait_for(lambda: "stopped" in states)
