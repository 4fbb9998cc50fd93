"""What admins and researchers click: settings, exports, and the inspector's other sources."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from annotation.projects.settings import read_settings
from annotation.scheme import current_scheme, open_store
from imagine.model.registry import add_bundle
from tests.support.browser import open_page, shown_book
from tests.support.corpus import made_up_books
from tests.support.server import Server, wait_for
from tests.support.team import add_books, add_person
from tests.support.tiny import table


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with Server(home := tmp_path_factory.mktemp("admin")) as server:
        server.store = open_store(folder=home)
        add_books(server.store, made_up_books(30))
        server.secret = add_person(server.store, "Admin", "admin")[1]
        yield server.wait_for_model()


@pytest.fixture
def visit(browser, app):
    pages = []

    def go(path):
        pages.append(open_page(browser, app.url, path, app.secret))
        expect(pages[-1].get_by_role("button", name="Sign out")).to_be_visible()
        return pages[-1]

    yield go
    for page in pages:
        assert page.faults == []
        page.context.close()


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()


def test_settings_guidelines_and_the_taxonomy_are_saved(visit, app):
    def stored():
        with app.store.read() as db:
            scheme = current_scheme(db)
            return read_settings(db).answers_per_book, scheme.guidelines, scheme.taxonomy.name

    page = visit("team")
    edits = {
        "Settings": ("People for each book", lambda _: "2"),
        "Guidelines": ("Guidelines", lambda _: "Be brief."),
        "Taxonomy": ("Taxonomy, as TOML", lambda text: text.replace('name = "books"', 'name = "ours"')),
    }
    for tab, (label, edit) in edits.items():
        page.get_by_role("tab", name=tab).click()
        field = page.get_by_role("spinbutton" if tab == "Settings" else "textbox", name=label)
        expect(field).to_have_value(re.compile("[^0]"))
        field.fill(edit(field.input_value()))
        page.get_by_role("button", name=f"Save the {tab.lower()}").click()
    wait_for(lambda: stored() == (2, "Be brief.", "ours"))


def test_every_export_link_gives_a_file(visit):
    page = visit("books")
    page.get_by_role("tab", name="Export").click()
    expect((links := page.locator('a[href^="api/export"]')).first).to_be_visible()
    for link in links.all():
        page.wait_for_timeout(150)  # Chromium silently drops a page's eleventh download within a second
        with page.expect_download() as download:
            link.click()
        name, path = download.value.suggested_filename, download.value.path()
        assert name.endswith(link.get_attribute("href").rpartition("=")[2]) and path.stat().st_size > 100
        assert zipfile.is_zipfile(path) == name.endswith(".zip")


def test_a_book_sent_from_the_demo_is_labelled_first(visit):
    page = visit("")
    page.get_by_label("Title", exact=True).fill("A late arrival")
    page.get_by_role("button", name="Send to the labelling queue").click()
    expect(page.get_by_text("first in the labelling queue")).to_be_visible()
    assert shown_book(visit("label")) == 31


def test_the_inspector_reads_the_store_and_an_upload_and_compares_versions(
    visit, app, tmp_path, pytestconfig, monkeypatch
):
    monkeypatch.setenv("IMAGINE_HOME", str(app.home))
    other = add_bundle(pytestconfig.rootpath / "tests" / "fixtures" / "bundle-format-1")
    page = visit("inspector")
    expect(page.locator("#overview")).to_contain_text("as recorded")
    choose(page, "Books", "The store: all labelled books")
    choose(page, "Compare with", other)
    page.locator("#inspect").click()
    expect(page.locator("#listing h3")).to_contain_text("30 books")
    expect(page.locator("#overview")).to_contain_text("95% interval")

    choose(page, "Books", "A labelled table")
    page.locator("input[type=file]").first.set_input_files(table(tmp_path / "mine.csv", made_up_books(7, 3)))
    expect(page.get_by_label("mine.csv")).to_be_visible()
    page.locator("#inspect").click()
    expect(page.locator("#listing h3")).to_contain_text("7 books")
