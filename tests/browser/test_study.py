"""A study on the page: labelling in a tree, editing the tree, rounds, and the books that the model settles."""

import itertools
import re
from contextlib import closing

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from annotation import scheme
from annotation.accounts import people
from annotation.consensus import final
from annotation.exchange.imports import list_imports
from annotation.projects.directory import create_project, open_project
from annotation.projects.taxonomy_edits import Edit, edit_taxonomy
from annotation.store import schema
from imagine import Book
from tests.support.browser import choose, open_page, open_section, open_tab, shown_book, type_labels
from tests.support.screens import saved
from tests.support.server import Server, wait_for
from tests.support.team import (
    add_books,
    add_person,
    answer,
    configure,
    label_all,
    labelled_rows,
    rows,
    suggest_as_live_model,
)

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("study")) as server, closing((first := open_project(folder=server.home)).store):
        server.store = first.store
        server.admin, server.ann, server.bo = (add_person(first, name) for name in ("Admin", "Ann", "Bo"))
        yield server


@pytest.fixture
def project(app):
    """A new one for each test, so all of this also works outside the first project."""
    created = create_project(app.store, f"study {next(NUMBERS)}", admin_id=app.admin[0].id)
    for name in ("Ann", "Bo"):
        people.invite(created, name, "annotator")
    return created


@pytest.fixture
def visit(browser, app, project):
    pages = []

    def go(path, who=app.admin):
        pages.append(open_page(browser, app.url, f"{path}?project={project.name}", who[1]))
        expect(pages[-1].get_by_role("button", name="Sign out")).to_be_visible()
        return pages[-1]

    yield go
    for page in pages:
        assert page.faults == []
        page.context.close()


def click(within, name):
    """By keyboard, with another key first: the page ignores a second press that comes soon after on the same spot."""
    button = within.get_by_role("button", name=name, exact=isinstance(name, str))
    expect(button).to_be_visible()
    button.press("Shift")
    button.press("Enter")


def book_ids(project):
    return sorted(row.id for row in rows(project, select(schema.book).filter_by(project_id=project.id)))


def stored(project, table=schema.answer):
    return [row.genres.replace("\t", ">") for row in labelled_rows(project, table) if row.book_id in book_ids(project)]


def test_sub_genres_are_labelled_by_keyboard_and_mouse_and_ruled_on(app, project, visit):
    add_books(project, 3)
    first, second, third = book_ids(project)
    page = visit("label", app.ann)
    shown_book(page)
    type_labels(page, "f", "epic")
    shown_book(page, first)
    page.keyboard.type("ffan\n")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("dynasties\n")  # a word of a definition
    expect(page.locator('[data-part="definition"]')).to_have_text(
        "Chosen: Sci-Fi & Fantasy, Urban Fantasy, Epic Fantasy"
    )
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    shown_book(page, second)
    page.get_by_role("radio").first.click()
    for name in ("Sci-Fi & Fantasy", "Dark Fantasy", "Travel", "Sci-Fi & Fantasy"):
        page.get_by_role("option", name=name, exact=True).click()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is left for you")).to_be_visible()
    saved(page)
    assert stored(project) == ["fantasy|fantasy>epic-fantasy", "fantasy|fantasy>urban-fantasy", "travel"]

    label_all(project, app.bo[0], lambda book: answer(book, "travel" if book == third else "Epic Fantasy"))
    review = visit("review")
    assert shown_book(review) == second
    expect(review.locator(".vote").first).to_contain_text("Urban Fantasy")
    review.keyboard.press("Alt+2")
    review.keyboard.press("Enter")
    expect(review.get_by_text("Nothing to settle")).to_be_visible()
    assert stored(project, schema.ruling) == ["fantasy|fantasy>epic-fantasy"]


def test_among_9000_nodes_one_is_found_by_its_code_name_or_definition(app, project, visit, tmp_path):
    codes = [
        "".join(code) for depth in range(1, 5) for code in itertools.product("ABCDEFGH", *["ABCDEFGHIJ"] * (depth - 1))
    ]
    special = {"CDEF": ("Dé\xadcor of ships", ""), "HJJ": ("Subject HJJ", "Class here: lighthouses")}
    lines = (",".join((code, code[:-1], *special.get(code, (f"Subject {code}", "")))) for code in codes)
    (tmp_path / "tree.csv").write_text("id,parent,name,definition\n" + "\n".join(lines), encoding="utf-8")
    scheme.set_taxonomy(project, scheme.taxonomy_text(tmp_path / "tree.csv"))
    add_books(project, 1)
    page = visit("label", app.ann)
    shown_book(page)
    page.keyboard.type("subj")
    expect(page.get_by_role("option")).to_have_count(40)
    page.keyboard.press("Escape")
    page.keyboard.type("bca\nship decor\nlighth\n\n")
    expect(page.get_by_text("Nothing is left for you")).to_be_visible()
    saved(page)
    assert stored(project) == ["B|B>BC|B>BC>BCA|C|C>CD|C>CD>CDE|C>CD>CDE>CDEF|H|H>HJ|H>HJ>HJJ"]


def test_an_admin_adds_the_third_level_and_answers_follow_the_editor(app, project, visit, taxonomy):
    def open_node(name):
        """The list before the search may have the node too, and a key press is lost while the results replace it."""
        page.get_by_label("Find a node").fill(name)
        expect(page.locator("#nodes .nodes button").first).to_have_text(re.compile(rf"^\s*{name}"))
        click(page.locator("#nodes"), re.compile(f"^{name}"))

    def act_on(name, action):
        open_node(name)
        expect(page.get_by_label("Node's name")).to_have_value(name)
        click(actions, action)

    def follows(expected):
        wait_for(lambda: stored(project) == [expected])
        expect(actions.get_by_role("button", name="Cancel")).to_have_count(0)

    scheme.set_taxonomy(project, scheme.taxonomy_toml(taxonomy.model_copy(update={"subgenres": ()})))
    add_books(project, 1)
    page = visit("team")
    open_tab(page, "Taxonomy")
    click(actions := page.locator("#node-actions"), "Add the third level")
    expect(page.locator("#node")).to_contain_text("105 sub-genres")
    label_all(project, app.ann[0], lambda book: answer(book, "Urban Fantasy", "travel"))

    open_node("Urban Fantasy")
    expect(page.locator("#node")).to_contain_text("final labels of 1 book ")
    page.get_by_label("Node's name").fill("City Magic")
    edit_taxonomy(project, Edit(action="add", name="Someone else's"))
    click(actions, "Save the node")
    expect(actions).to_contain_text("was saved while you were editing")
    click(actions, "Save the node")
    expect(page.locator("#node")).to_contain_text("Fantasy › City Magic")

    click(actions, "Move")
    expect(page.locator("#node")).to_contain_text("Choose its new parent")
    open_node("Romance")
    click(actions, "Move it under “Romance”")
    follows("romance|romance>urban-fantasy|travel")
    act_on("Travel", "Merge")
    expect(page.locator("#node")).to_contain_text("to merge it into")
    open_node("Someone else")
    click(actions, "Merge it into “Someone else's”")
    follows("romance|romance>urban-fantasy|someone-else-s")
    act_on("City Magic", "Retire")
    click(actions, "Retire it")
    follows("romance|someone-else-s")
    open_section(page, "As TOML, and earlier versions")
    expect(page.get_by_label("Taxonomy, as TOML")).to_have_value(
        re.compile("^(?!.*City Magic).*Someone else", re.DOTALL)
    )


def test_a_pilot_is_issued_again_in_an_open_tab_and_both_figures_stand_side_by_side(app, project, visit):
    def label_in_the_tab():
        book = None
        for _ in range(4):
            book = shown_book(screen, book)
            expect(screen.locator('[role="option"][aria-selected="true"]')).to_have_count(0)
            type_labels(screen, "f", "tee" if book % 2 else "art")
        expect(screen.get_by_text("You have finished your part of this round")).to_be_visible()
        saved(screen)

    def truth(book):
        return answer(book, "teen" if book % 2 else "arts")

    add_books(project, 4)
    add_books(project, [Book(title="From another file")])
    page = visit("rounds")
    open_section(page, "New round")
    page.get_by_label("Name", exact=True).fill("Pilot")
    for name in ("Ann", "Bo"):
        choose(page, "People", name)
    page.keyboard.press("Escape")
    choose(page, "Books from", f"Import {list_imports(project)[0]['id']}: test")
    expect(page.locator("#round-count")).to_contain_text("4 books")
    page.get_by_role("button", name="Open the round").click()
    expect(card := page.get_by_label("Pilot", exact=True)).to_contain_text("0 of 4 books complete")

    scheme.set_guidelines(project, "Second thoughts.")
    screen = visit("label", app.ann)
    expect(screen.locator('[data-part="count"]')).to_contain_text("Pilot")
    expect(screen.locator(".guidelines")).to_contain_text("Judge the book")
    label_in_the_tab()
    odd = itertools.count()
    label_all(project, app.bo[0], lambda book: truth(book) if next(odd) else answer(book, "food"))
    page.reload()
    card.get_by_text("Issue again").click()
    card.get_by_role("button", name="Issue it again, blind").click()
    expect(card.locator("h3")).to_contain_text("closed")
    figure = (pilot := page.locator(".by-round tr", has_text="Pilot").first).inner_text()

    label_in_the_tab()
    expect(screen.locator(".guidelines")).to_have_text("Second thoughts.")
    label_all(project, app.bo[0], truth)
    page.reload()
    expect(page.locator(".by-round tr", has_text="Pilot, again").locator("td b").nth(1)).to_have_text("1.00")
    assert pilot.inner_text() == figure
    card.get_by_role("link", name="Agreement").click()
    expect(page.locator("#agreement h2")).to_have_text("Pilot")
    page.get_by_text("Methods paragraph").click()
    expect(page.locator(".methods")).to_contain_text("The round “Pilot” had 4 books")
    page.get_by_role("button", name="Pilot, again").click()
    expect(page.locator("#agreement .stat b").first).to_have_text("1.000")


def test_the_model_takes_the_easy_books_and_the_page_shows_the_precision_reached(app, project, visit):
    add_books(project, 30)
    configure(project, answers_per_book=1)
    easy = book_ids(project)[:20]
    suggest_as_live_model(project, {book: 0.96 if book in easy else 0.82 for book in book_ids(project)})
    page = visit("models")
    open_section(page, "The model takes the easy books")
    expect(page.get_by_role("button", name="Settle 18 at 90%")).to_be_visible()
    page.get_by_label("number input for Precision, %").fill("8")
    expect(page.get_by_role("button", name="Settle 27 at 50%")).to_be_visible()
    page.keyboard.type("0")
    expect(page.get_by_role("button", name="Settle 27 at 80%")).to_be_visible()
    page.get_by_label("number input for Precision, %").fill("95")
    page.get_by_label("number input for Audit, %").fill("25")
    page.get_by_role("button", name="Settle 15 at 95%").click()
    expect(reached := page.get_by_label("Precision really reached")).to_contain_text("0 of 5")
    count = itertools.count()
    label_all(project, app.ann[0], lambda book: answer(book, "teen" if book not in easy or next(count) < 2 else "arts"))
    page.reload()
    open_section(page, "The model takes the easy books")
    expect(reached).to_contain_text(re.compile(r"95%\s*40%.*5 of 5.*less precise", re.DOTALL))
    page.get_by_role("button", name="Give the settled books back to people").click()
    expect(page.locator("#outlook")).to_contain_text("Of 15 books that nobody has begun")
    final.refresh(project)
    assert labelled_rows(project, schema.final, source="model", project_id=project.id) == []
