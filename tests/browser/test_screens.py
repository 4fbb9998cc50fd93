"""The labelling and review screens: keys, second presses, old views, drafts, lost sessions and phones."""

import sqlite3
from contextlib import closing
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from annotation import scheme
from annotation.accounts import people
from annotation.projects.directory import open_project
from annotation.store import schema
from imagine.books.samples import sample_books
from tests.support.browser import open_page, shown_book, type_labels
from tests.support.screens import press_twice, saved
from tests.support.server import Server, wait_for
from tests.support.team import PASSWORD, add_books, add_people, add_person, answer, hand_in, label_all, labelled_rows

PHONE = {"size": (390, 664), "has_touch": True, "is_mobile": True}
# The screens' clock moves only when a test moves it, so that no result depends on the machine's speed.
STOPPED_CLOCK = "() => { window.now = 1e7; performance.now = () => window.now; }"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("screens")) as running, closing(sqlite3.connect(":memory:")) as running.empty:
        with closing(sqlite3.connect(running.home / "labels.db")) as db:
            db.backup(running.empty)
        yield running


@pytest.fixture
def project(server):
    """The running server's project, emptied."""
    with closing(sqlite3.connect(server.home / "labels.db")) as db:
        server.empty.backup(db)
    with closing((opened := open_project(folder=server.home)).store):
        yield opened


@pytest.fixture
def visit(browser, server):
    pages = []

    def go(path, secret, **options):
        pages.append(page := open_page(browser, server.url, path, secret, **options))
        shown_book(page)
        page.evaluate(STOPPED_CLOCK)
        return page

    yield go
    for page in pages:
        assert page.faults == []
        page.context.close()


@pytest.fixture
def ann(project):
    """An annotator and her session, in a store of four books."""
    add_books(project, 4)
    return add_person(project, "Ann")


@pytest.fixture
def disputes(project):
    """Two people who differ on each of four books."""
    add_books(project, 4)
    team = add_people(project, 2)
    for person, genre in zip(team, ("arts", "food"), strict=True):
        label_all(project, person, lambda book, genre=genre: answer(book, "teen", genre))
    return team


def pause(page):
    page.evaluate("window.now += 1000")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def button(page, action):
    return page.locator(f'button[data-action="{action}"]')


def chosen(page):
    return expect(page.locator('[role="option"][aria-selected="true"]'))


def message(page):
    return expect(page.locator('[data-part="message"]'))


def on_book(page, book):
    expect(page.locator(".screen-main")).to_have_attribute("data-book", str(book))


def answers(project, *columns):
    return labelled_rows(project, schema.answer, *(columns or ("book_id", "genres")))


def rulings(project):
    return labelled_rows(project, schema.ruling, "book_id", "genres", "gold")


def add_genre(project):
    with project.store.read() as db:
        source = scheme.current_scheme(db, project).taxonomy_text
    scheme.set_taxonomy(
        project, source.replace("[[genres]]", '[[genres]]\nid = "cosy"\nname = "Cosy"\n\n[[genres]]', 1)
    )


def test_undo_skip_refer_flags_and_my_labels_by_keyboard(project, ann, visit):
    page = visit("label", ann[1])
    press(page, "?")
    expect(page.get_by_role("heading", name="Keys")).to_be_visible()
    press(page, "Escape", "Enter")
    message(page).to_contain_text("fiction or non-fiction")
    type_labels(page, "f", "ro")
    press(page, "Control+z")
    page.keyboard.type("tee\n\n")
    press(page, "Alt+s", "Alt+b", "Alt+n", *"odd", "Enter", "Alt+r")
    saved(page)
    replies = []
    page.route("**/api/my-labels?search=book*", lambda route: replies.append(route))
    press(page, "Alt+m")
    expect(page.locator(".mine-list button")).to_have_count(3)
    page.keyboard.type("book 2\n")  # Enter comes before the search's reply
    wait_for(lambda: page.evaluate("1") and len(replies) == 3)
    for route in replies:
        route.continue_()
    on_book(page, 2)
    type_labels(page, "n", "tra")
    on_book(page, 4)
    saved(page)
    assert answers(project, "book_id", "kind", "genres", "bad_text", "note") == [
        (1, "label", "romance", False, ""),
        (1, "label", "romance|teen", False, ""),
        (2, "skip", "", False, ""),
        (3, "refer", "", True, "odd"),
        (2, "label", "travel", False, ""),
    ]


def test_with_a_single_label_taxonomy_a_second_genre_replaces_the_first(project, ann, visit):
    scheme.set_taxonomy(project, (files("imagine") / "taxonomies" / "bookcover30.toml").read_text())
    page = visit("label", ann[1])
    page.keyboard.type("cale\ncomi\n\n")
    on_book(page, 2)
    saved(page)
    assert answers(project) == [(1, "comics-graphic-novels")]


def test_a_second_press_does_not_answer_the_next_book(project, ann, visit):
    page = visit("label", ann[1])
    press(page, "Alt+s", "Alt+s")
    on_book(page, 2)
    pause(page)
    press(page, "Alt+s")
    press_twice(page, button(page, "refer"), lambda: pause(page))
    on_book(page, 4)
    saved(page)
    assert answers(project, "book_id", "kind") == [(1, "skip"), (2, "skip"), (3, "refer")]


def test_a_second_press_does_not_rule_on_the_next_book(project, disputes, visit):
    page = visit("review", add_person(project, "Rev", "reviewer")[1])
    for _ in range(2):
        press(page, "Enter")
        on_book(page, 2)
    press_twice(page, button(page, "save"), lambda: (on_book(page, 3), pause(page)))
    button(page, "skip").click()
    on_book(page, 4)
    assert [book for book, *_ in rulings(project)] == [1, 2]


def test_an_unsent_answer_does_not_replace_a_newer_one_unasked(project, ann, visit):
    page = visit("label", ann[1])
    page.context.set_offline(True)
    for _ in range(2):
        type_labels(page, "f", "ro")
    hand_in(project, ann[0], answer(1, "humor"), answer(2, "humor"))
    page.context.set_offline(False)
    message(page).to_contain_text("“Book 1” was not saved")
    expect(page.locator('[data-part="sync"]')).to_have_text("2 not saved")
    press(page, "Alt+s")
    on_book(page, 1)
    page.reload()
    message(page).to_contain_text("Stored now: Humor")
    chosen(page).to_have_text("Romance")
    wait_for(lambda: len(answers(project)) == 3)
    before = answers(project)
    press(page, "Escape")
    on_book(page, 2)
    press(page, "Enter")
    saved(page)
    assert before == [(1, "humor"), (2, "humor"), (3, "")]
    assert answers(project) == [*before, (2, "romance")]


def test_undo_reopens_the_latest_answer_which_cancel_keeps_and_skip_withdraws_after_asking(project, ann, visit):
    page = visit("label", ann[1])
    for _ in range(2):
        type_labels(page, "f", "ro")
    saved(page)
    add_genre(project)
    hand_in(project, ann[0], answer(1, "cosy"))
    press(page, "Alt+m")
    page.locator(".mine-list button", has_text="Book 1").click()
    page.keyboard.type("tee\n\n")
    press(page, "Control+z")
    chosen(page).to_have_text(["Cosy", "Teen & Young Adult"])
    press(page, "Backspace")
    button(page, "cancel").click()
    on_book(page, 3)
    expect(button(page, "cancel")).to_be_hidden()
    press(page, "Control+z", "Alt+s")
    page.get_by_role("button", name="Keep my answer").click()
    on_book(page, 1)
    saved(page)
    assert answers(project)[-1] == (1, "cosy|teen")
    press(page, "Alt+s")
    button(page, "withdraw").click()
    saved(page)
    assert answers(project, "book_id", "kind")[-1] == (1, "skip")


def test_a_draft_outlasts_undo_and_a_reload(project, ann, visit):
    page = visit("label", ann[1])
    type_labels(page, "f", "ro")
    page.keyboard.type("ntra\n")
    press(page, "Alt+n", *"hm", "Enter", "Control+z")
    page.reload()
    on_book(page, 1)
    press(page, "Escape")
    chosen(page).to_have_text("Travel")
    press(page, "Enter")
    saved(page)
    assert answers(project, "book_id", "genres", "note") == [(1, "romance", ""), (2, "travel", "hm")]


def test_a_deactivated_annotator_is_stopped_and_loses_nothing(project, ann, visit):
    page = visit("label", ann[1])
    saved(page)
    people.set_active(project.store, "Ann", False)
    type_labels(page, "f", "ro")
    expect(page.get_by_role("heading", name="You are signed out")).to_be_visible()
    press(page, "Control+z")
    expect(page.locator(".screen-main")).to_be_hidden()
    people.set_active(project.store, "Ann", True)
    page.locator(".empty").get_by_role("link", name="Sign in").click()
    page.get_by_label("Name").fill("Ann")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Enter")
    on_book(page, 2)
    saved(page)
    assert answers(project) == [(1, "romance")]


def test_the_second_of_two_reviewers_sees_the_first_ones_ruling(project, disputes, visit):
    first, second = (visit("review", add_person(project, name, "reviewer")[1]) for name in ("First", "Second"))
    press(first, "Alt+1", "Alt+o", "Enter")
    on_book(first, 2)
    press(second, "Alt+2", "Alt+n", *"mine", "Enter", "Enter")
    message(second).to_contain_text("First ruled on this book")
    press(second, "Enter")
    expect(second.locator(".vote.final")).to_contain_text("Ruling by First")
    expect(second.get_by_label("Note")).to_have_value("mine")
    assert rulings(project) == [(1, "arts|teen", True)]
    pause(second)
    press(second, "Enter")
    on_book(second, 2)
    assert rulings(project)[1:] == [(1, "food|teen", True)]


def test_an_open_review_page_follows_new_answers_and_a_new_genre(project, disputes, visit):
    page = visit("review", add_person(project, "Rev", "reviewer")[1])
    add_genre(project)
    for person in disputes:
        hand_in(project, person, answer(1, "cosy"))
    press(page, "Enter")
    message(page).to_contain_text("answers on this book changed")
    chosen(page).to_have_text("Cosy")
    pause(page)
    press(page, "Enter")
    on_book(page, 2)
    assert rulings(project) == [(1, "cosy", False)]


def test_on_a_phone_warnings_and_the_next_book_are_in_view_and_no_keyboard_rises(project, visit):
    add_books(project, sample_books()[:2])
    page = visit("label", add_person(project, "Ann")[1], **PHONE)
    button(page, "save").tap()
    message(page).to_contain_text("Choose")
    message(page).to_be_in_viewport(ratio=1)
    page.get_by_role("radio").first.tap()
    page.get_by_role("option", name="Romance").tap()
    expect(page.get_by_label("Find a genre")).not_to_be_focused()
    button(page, "save").tap()
    on_book(page, 2)
    expect(page.locator('[data-part="title"]')).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["size"][0]
    for action in ("mine", "guidelines", "zoom"):
        page.locator(f'[data-action="{action}"]').tap()
        page.locator("dialog[open]").get_by_label("Close").tap()
        expect(page.locator("dialog[open]")).to_have_count(0)


def test_a_second_press_on_a_password_link_still_signs_in(browser, server, project):
    page, replies = open_page(browser, server.url, f"join?token={people.invite(project, 'Ann', 'annotator')}"), []
    page.get_by_label("Password").fill(PASSWORD)
    page.route("**/join?*", lambda route: replies.append((route, route.fetch(max_redirects=0))))
    page.get_by_role("button", name="Start").hover()
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        wait_for(lambda: page.wait_for_timeout(1) or replies)
    [(route, reply)] = replies
    route.fulfill(response=reply)
    expect(page.get_by_text("Nothing is left for you")).to_be_visible()
    page.context.close()
