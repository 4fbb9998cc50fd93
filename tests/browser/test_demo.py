"""The public pages, with the shipped weights."""

import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from imagine import Book
from imagine.books.images import encode_image, open_cover
from imagine.books.samples import example_books
from imagine.recipes.catalogue import recipes
from tests.support.browser import choose, choose_file, click_point, held_requests, open_page, open_section, open_tab
from tests.support.openlibrary import FOUND, MISSING, Handler, mock_open_library
from tests.support.server import Server, wait_for

CRIME = example_books()[1]
BARE = "9780000000118"  # its record has only a title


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
    assert [path for path in app.scratch.glob("*/uploads/**/*") if path.is_file()] == []


def test_the_examples_show_the_gate_at_work(page):
    for example, branch, used in (("Junk blurb", "visual", "cover"), ("Blank cover", "textual", "text|blurb")):
        page.get_by_role("button", name=example).click()
        expect(page.locator(".node.lit")).to_have_attribute("data-branch", branch)
        expect(page.locator(".why")).to_contain_text(re.compile(f"({used}).* used"))


def test_bad_input_gets_a_plain_message(page):
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator("#answer")).to_contain_text("at least one")
    upload(page, "cover.jpg", b"no image", "image/jpeg")
    expect(page.get_by_text("not a readable image")).to_be_visible()


def look_up(page, isbn):
    page.get_by_role("textbox", name="ISBN").fill(isbn)
    page.get_by_role("button", name="Look up").click()


def test_an_isbn_look_up_keeps_what_the_user_gave(page, monkeypatch):
    def reply(handler, usual=Handler.do_GET):
        if BARE not in handler.path:
            return usual(handler)
        handler.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"title": "A bare record"}')

    monkeypatch.setattr(Handler, "do_GET", reply)
    page.get_by_label("Blurb").fill("My own blurb.")
    open_section(page, "Fill in from an ISBN")
    look_up(page, MISSING)
    expect(page.locator("#looked-up")).to_contain_text("has no book")
    expect(page.locator(".error:visible")).to_have_count(0)
    look_up(page, BARE)
    expect(page.locator("#looked-up")).to_contain_text("no blurb for it, so yours stays")
    expect(page.get_by_label("Blurb")).to_have_value("My own blurb.")
    look_up(page, FOUND)
    expect(page.get_by_label("Authors")).to_have_value("A. Cook")
    expect(page.locator('#cover img[src^="data:"]')).to_be_visible()
    look_up(page, BARE)  # the other book's blurb and cover must not pass for this one's
    expect(page.get_by_label("Blurb")).to_have_value("")
    expect(page.locator("#cover img")).to_have_count(0)


def test_a_lost_connection_keeps_the_form_and_the_answer(page):
    page.get_by_role("button", name=CRIME.id).click()
    expect(page.locator(".typography")).to_be_visible()
    page.get_by_label("Publisher").fill("My own press")
    page.context.set_offline(True)
    page.get_by_role("button", name="Find the genres").click()
    expect(page.get_by_text("Connection to the server was lost")).to_be_visible()
    with page.expect_navigation():
        page.context.set_offline(False)
    expect(page.get_by_label("Publisher")).to_have_value("My own press")
    expect(page.get_by_label("Blurb")).to_have_value(CRIME.blurb)
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator("#answer")).to_contain_text("MIDNIGHT")
    page.reload()
    expect(page.locator("#answer")).to_contain_text("MIDNIGHT")
    page.get_by_role("button", name="Clear", exact=True).last.click()
    expect(page.get_by_label("Blurb")).to_have_value("")
    page.reload()
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    expect(page.locator("#cover img, .answered")).to_have_count(0)


def test_a_press_during_the_covers_upload_waits_for_it(page):
    with held_requests(page, "**/gradio_api/upload?*") as first_request:
        upload(page, "cover.jpg", CRIME.cover, "image/jpeg")
        first_request()
        page.get_by_role("button", name="Find the genres").dblclick()
        expect(page.locator("body.waiting-for-upload")).to_be_attached()
    expect(page.locator("#answer")).to_contain_text("MIDNIGHT")
    expect(page.locator('#cover img[src^="data:"]')).to_be_visible()


def test_an_answer_never_stands_beside_another_book(page):
    page.get_by_role("button", name=CRIME.id).click()
    expect(page.locator(".typography")).to_be_visible()
    page.get_by_label("Title", exact=True).fill("Another book")
    expect(page.locator(".answered, .typography:visible")).to_have_count(0)
    with held_requests(page, "**/queue/join*") as first_request:
        page.get_by_role("button", name="Find the genres").click()
        first_request()
        page.get_by_label("Title", exact=True).fill("A third book")
        page.evaluate("""new MutationObserver(() => (window.arrived ||= !!document.querySelector(".answered")))
            .observe(document.body, {childList: true, subtree: true})""")
    page.wait_for_function("window.arrived")
    expect(page.locator(".answered")).to_have_count(0)
    page.get_by_role("button", name=CRIME.id).click()
    expect(page.locator("#answer")).to_contain_text("MIDNIGHT")
    page.get_by_role("button", name="Remove Image").click()
    expect(page.locator(".answered")).to_have_count(0)
    upload(page, "cover.jpg", example_books()[2].cover, "image/jpeg")
    expect(page.locator('#cover img[src^="data:"]')).to_be_visible()


def test_a_known_category_and_audience_are_respected_and_kept(page):
    page.get_by_role("button", name="Cookbook").click()
    expect(page.locator(".verdict h2")).to_contain_text("Non")
    choose(page, "Category, if known", "Fiction")
    expect(page.locator(".answered")).to_have_count(0)
    choose(page, "Audience, if known", "Children")
    page.reload()
    expect(page.get_by_label("Category, if known")).to_have_value("Fiction")
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator(".verdict h2")).to_contain_text("Fiction")
    expect(page.locator(".verdict")).to_contain_text("Children")
    page.get_by_role("button", name=CRIME.id).click()
    expect(page.get_by_label("Audience, if known")).to_have_value("Not known")


def test_a_table_comes_back_with_predictions_again_and_after_a_reload(page, app, model):
    rows = f'id;title;blurb\n1;=A1;"{CRIME.blurb}"\n2;;\n3;Paperback, good condition;\n'
    table = (rows + "".join(f"{n};Emma {n};\n" for n in range(4, 18))).encode()
    run, result = page.get_by_role("button", name="Classify the table"), page.locator("#table-result")
    open_tab(page, "A table of books")
    page.get_by_role("radio", name="CSV").check()
    choose_file(page, "Table", "books.pdf", b"%PDF")
    for _ in range(2):
        with page.expect_response(lambda reply: "queue/join" in reply.url and '".csv"' in reply.request.post_data):
            run.click()
        expect(result).to_have_text(re.compile(r"^\s*books.pdf is not a known kind"))  # and no timer before it
    with held_requests(page, "**/api/uploads?*") as first_request:
        box = choose_file(page, "Table", "books.csv", table, wait=False)
        first_request()
        run.click()
    expect(result).to_contain_text("Row 3")
    expect(result).to_contain_text("The first 15 of 17 books")
    subjects = model.predict([Book(title="=A1", blurb=CRIME.blurb)])[0]["subjects"]
    expect(result.locator("tr", has_text="=A1").locator(".tag:not(.category, .uncertain)")).to_have_text(
        [subject["path"][-1] for subject in subjects]
    )
    expect(result.locator("tr", has_text="Paperback").locator(".uncertain")).to_be_visible()
    with page.expect_download() as download:
        result.get_by_role("link", name="Download").click()
    assert re.search("1,'=A1,.*Mystery", download.value.path().read_text())

    page.reload()
    open_tab(page, "A table of books")
    expect(box).to_contain_text("books.csv")
    page.get_by_role("radio", name="JSON Lines").check()
    run.click()
    expect(result.get_by_role("link", name="Download")).to_have_attribute("download", "predictions.jsonl")
    page.get_by_role("radio", name="My file, with subjects added").check()
    run.click()
    expect(result).to_contain_text("Subjects were added to 16 of 17 books")
    with page.expect_download() as download:
        result.get_by_role("link", name="Download").click()
    lines = download.value.path().read_bytes().splitlines()
    assert download.value.suggested_filename == "books-with-subjects.csv" and b"Mystery" in lines[1]
    assert all(line.startswith(own) for line, own in zip(lines, table.splitlines(), strict=True))
    box.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Classify up to")).to_be_visible()
    wait_for(lambda: not list(app.scratch.glob("*/uploads/*/books.*")))


def test_a_file_past_the_limit_is_refused_in_its_field_and_a_lost_one_is_sent_again(page, app, tmp_path):
    open_tab(page, "A table of books")
    with (large := tmp_path / "large.csv").open("wb") as file:
        file.truncate(101 * 2**20)
    page.get_by_label("Table", exact=True).set_input_files(large)
    expect(page.locator(".upload.failed")).to_contain_text("limit of 100 MB")
    choose_file(page, "Table", "lost.csv", b"title\nEmma\n")
    [path] = app.scratch.glob("*/uploads/*/lost.csv")
    app.client().delete(f"/api/uploads/{path.parent.name}")
    with page.expect_response("**/api/uploads?name=lost.csv"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.get_by_role("button", name="Classify the table").click()
    expect(page.locator("#table-result")).to_contain_text("1 of 1")


def test_a_given_language_and_a_minimum_score_change_the_answer(page):
    page.get_by_label("Title", exact=True).fill("Notes")
    page.get_by_role("textbox", name="Language").fill("ger")
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator(".verdict")).to_contain_text("German")
    expect(page.locator(".subject").first).to_be_visible()
    open_section(page, "Your own shelves")
    choose(page, "Minimum score", "95%")
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator(".verdict")).to_contain_text("No subject reaches")
    open_tab(page, "A table of books")
    choose_file(page, "Table", "notes.csv", b"title\nNotes\n")
    open_section(page, "Your own shelves")
    choose(page, "Minimum score", "95%")
    page.get_by_role("button", name="Classify the table").click()
    expect(page.locator("#table-result")).to_contain_text("Subjects were added to 0 of 1")


def test_a_phone_shows_the_answer_and_nothing_overflows(browser, app):
    page = open_page(browser, app.url, size=(390, 800), reduced_motion="no-preference")
    page.get_by_role("button", name="Cookbook").click()
    expect(page.locator(".verdict h2")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.context.close()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_primary_buttons_stay_readable_under_the_pointer(browser, app, scheme):
    for path, name in (("", "Find the genres"), ("sign-in", "Sign in")):
        page = open_page(browser, app.url, path, color_scheme=scheme)
        (button := page.get_by_role("button", name=name)).hover()
        expect(button).to_have_css("background-color", "rgb(74, 74, 192)")
        expect(button).to_have_css("color", "rgb(255, 255, 255)")
        page.context.close()


def test_the_inspector_goes_from_a_chart_to_a_book_to_a_what_if(page):
    page.get_by_role("link", name="Inspector").click()
    expect(page.locator("#overview")).to_contain_text("as recorded")
    page.get_by_label("Books", exact=True).click()
    page.get_by_role("option", name="The sample books").click()
    page.locator("#inspect").click()
    expect(page.locator("#listing")).to_contain_text("24 books")
    click_point(page, "F1 by genre", ".point path")
    expect(page.locator("#listing h3")).not_to_contain_text("24 books")
    page.get_by_role("button", name="Show all").click()
    expect(page.locator("#listing h3")).to_contain_text("24 books")
    # Which covers are skipped varies with the processor's int8 arithmetic. These branches always have one.
    page.locator("#listing tr:has(td.multimodal, td.visual) .title").first.click()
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
    open_tab(page, "Recipes compared")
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
