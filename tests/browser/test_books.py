"""Correcting books on the Books page, and undoing an import."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from annotation.books.editing import edit_book
from annotation.exchange.importing import import_file
from annotation.projects.directory import open_project
from annotation.store import schema
from imagine import Book
from imagine.books.book_file import BookFile
from imagine.books.samples import sample_books
from tests.support.browser import choose, choose_file, open_page, open_tab
from tests.support.embedded import embedded_server
from tests.support.team import add_books, add_person, answer, hand_in, held, rows


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with embedded_server((project := open_project(folder=tmp_path_factory.mktemp("books"))).store) as server:
        server.project = project
        server.admin, server.secret = add_person(project, "Admin", "admin")
        yield server
    project.store.close()


@pytest.fixture
def visit(browser, app):
    pages = []

    def go(secret=app.secret):
        pages.append(page := open_page(browser, app.url, "books", secret))
        expect(page.locator("#listing .card")).to_be_visible()
        return page

    yield go
    for page in pages:
        assert page.faults == []
        page.context.close()


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def search(page, text, count):
    page.get_by_label("Search").fill(text)
    expect(page.locator("#listing [role=status]")).to_have_text(count)


def label(app, book_id):
    held(app.project, app.admin, 50)
    hand_in(app.project, app.admin, answer(book_id, "romance"))


def test_a_book_and_its_cover_are_edited_but_not_from_an_old_form(app, visit):
    book_id = add_books(app.project, [Book(id="e", title="Endrs Game", authors=["Orson Scott Card"])]).last_book
    label(app, book_id)
    page = visit()
    press(page, "Endrs Game")
    press(page, "Edit")
    expect(page.get_by_label("Authors")).to_have_value("Orson Scott Card")
    page.get_by_label("Title", exact=True).fill("Ender's Game")
    page.get_by_label("ISBN", exact=True).fill("123")
    choose_file(page, "New cover", "cover.jpg", sample_books()[0].cover)
    press(page, "Save the book")
    expect(page.locator("#editor .problem")).to_contain_text("ISBN “123” is not valid")
    page.get_by_label("ISBN", exact=True).fill("0812550706")
    press(page, "Save the book")
    expect(page.locator("#details h2")).to_have_text("Ender's Game")
    expect(page.locator("#details")).to_contain_text("Title was Endrs Game")
    expect(page.locator("#details")).to_contain_text("Romance")
    expect(page.locator("#details img.cover")).to_be_visible()
    expect(page.locator("#editor")).to_be_hidden()

    press(page, "Edit")
    expect(page.get_by_label("ISBN", exact=True)).to_have_value("9780812550702")
    edit_book(app.project, book_id, {"publisher": "Tor"})
    page.get_by_label("Publisher").fill("From an old form")
    press(page, "Save the book")
    expect(page.locator("#editor .problem")).to_contain_text("Someone changed this book")
    press(page, "Cancel", "#editor")
    expect(page.locator("#editor")).to_be_hidden()

    reader = visit(add_person(app.project, "Reader", "researcher")[1])
    search(reader, "enders game", "1 book")
    press(reader, "Ender's Game")
    expect(reader.locator("#details")).to_contain_text("Tor")
    expect(reader.locator(".tick, [data-submit]:visible, [data-select], .toast-body")).to_have_count(0)


def test_books_are_removed_restored_and_erased(app, visit):
    add_books(app.project, [Book(id=f"s{n}", title=f"Stray {n}") for n in range(25)])
    page = visit()
    search(page, "stray", "25 books")
    for number in (0, 1):
        page.get_by_label(f"Tick Stray {number}", exact=True).check()
    press(page, "Remove the ticked")
    expect(page.locator("#listing [role=status]")).to_have_text("23 books")
    press(page, "Remove all of these")
    expect(page.locator("#question")).to_contain_text("Remove all 23 books")
    press(page, "Yes, remove them")
    expect(page.locator("#listing")).to_contain_text("No books here")
    choose(page, "Status", "Removed")
    page.get_by_label("Tick Stray 0", exact=True).check()
    press(page, "Restore the ticked")
    expect(page.locator("#listing [role=status]")).to_have_text("24 books")
    page.get_by_label("Tick all on this page").check()
    press(page, "Erase the ticked")
    press(page, "Erase for good")
    expect(page.locator("#listing [role=status]")).to_have_text("4 books")
    assert len(rows(app.project, select(schema.book).where(schema.book.c.title.startswith("Stray")))) == 5


def test_duplicates_are_found_and_merged(app, visit):
    twins = [
        Book(id=f"d{n}", title=title, authors=["Frank Herbert"]) for n, title in enumerate(["Dune", "DUNE (Book 1)"])
    ]
    label(app, add_books(app.project, twins).last_book)
    page = visit()
    open_tab(page, "Duplicates")
    page.get_by_role("button", name="Merge into this one").first.click()
    press(page, "Merge them")
    expect(page.locator("#duplicates")).to_contain_text("No duplicates found")
    open_tab(page, "Browse")
    search(page, "dune", "1 book")
    expect(page.locator("#listing tr.clickable")).to_contain_text("Romance")


def test_an_import_is_previewed_filtered_by_given_back_and_undone(app, visit, tmp_path):
    (tmp_path / "first.csv").write_text("id,title\ni1,Emmma\ni2,Walden\ni3,Beloved\n")
    import_file(app.project, BookFile(tmp_path / "first.csv"))
    page = visit()
    open_tab(page, "Import")
    choose_file(page, "Table", "second.csv", b"id,title,price\ni1,Emma,5\ni2,Walden,6\ni3,Ulysses,7\ni4,Kim,8\n")
    expect(page.locator(".findings .stat b")).to_have_text(["2", "1", "1", "0"])
    expect(page.locator(".findings")).to_contain_text("Row 4: The id i3 belongs to another book, “Beloved”.")
    page.locator("#import").click()
    expect(page.locator("#import-result")).to_contain_text("2 books added; 1 changed; 1 already in the store.")
    label(app, *rows(app.project, select(schema.book.c.id).filter_by(title="Kim"))[0])

    open_tab(page, "Export")
    with page.expect_download() as download:
        page.get_by_role("link", name="second.csv").click()
    assert download.value.suggested_filename == "second-enriched.csv"
    assert "i4,Kim,8,fiction > Romance,FIC027000" in download.value.path().read_text()
    open_tab(page, "Browse")
    page.get_by_label("From the file").click()
    page.get_by_role("option", name="second.csv").click()
    expect(page.locator("#listing .title")).to_have_text(["Emma", "Walden", "Ulysses", "Kim"])

    open_tab(page, "Import")
    page.locator("#imports tr", has_text="second.csv").get_by_role("button").click()
    press(page, "Undo the import")
    expect(page.locator("#question")).to_contain_text("People have answered 1 of the 2 books")
    press(page, "Remove them all the same")
    expect(page.locator("#imports")).not_to_contain_text("second.csv")
    left = select(schema.book.c.title).where(schema.book.c.record_id.startswith("i"), ~schema.book.c.removed)
    assert sorted(rows(app.project, left)) == [("Beloved",), ("Emmma",), ("Walden",)]
