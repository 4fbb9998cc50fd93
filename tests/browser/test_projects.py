"""The wizard, the switcher, members and tokens."""

import re

import pytest
from playwright.sync_api import expect

from annotation.accounts import people
from annotation.labelling import screen
from annotation.projects.directory import create_project, find_project, list_projects, open_project
from imagine.books.samples import sample_books
from tests.support.browser import choose_file, open_page, open_section, open_tab, shown_book
from tests.support.embedded import embedded_server
from tests.support.team import PASSWORD, add_books, add_person


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    first = open_project(folder=tmp_path_factory.mktemp("projects"))
    with embedded_server(first.store) as server:
        server.store, (server.admin, server.secret) = first.store, add_person(first, "Ada", "admin")
        add_books(first, 2)
        yield server
    first.store.close()


@pytest.fixture
def visit(browser, app):
    pages = []

    def open_(path, secret=app.secret):
        pages.append(open_page(browser, app.url, path, secret))
        return pages[-1]

    yield open_
    for page in pages:
        assert page.faults == []
        page.context.close()


def test_the_wizard_goes_from_a_name_a_scheme_and_a_file_to_the_first_book_labelled(visit, app):
    page, name = visit("projects"), "Shelves & <b>"
    open_tab(page, "New project")
    page.get_by_label("1. Name").fill(name)
    page.get_by_role("radio", name="My own file").check()
    choose_file(page, "Taxonomy", "shelves.csv", b"name,parent\nGarden,Nowhere\nKitchen,\n")
    expect(page.locator("#chosen-taxonomy")).to_contain_text("line 2")
    choose_file(page, "Taxonomy", "shelves.csv", b"name,parent\nGarden,\nKitchen,\n")
    expect(page.locator("#chosen-taxonomy")).to_contain_text("2 labels")
    choose_file(page, "3. Books", "broken.xlsx", b"no workbook")
    (create := page.get_by_role("button", name="Create the project")).click()
    expect(page.locator("#created .problem")).to_contain_text("broken.xlsx")
    assert name not in [project.name for project in list_projects(app.store)]

    choose_file(page, "3. Books", "books.csv", b"title\nSoups\nRoses\n")
    create.dblclick()
    expect(page.locator("#created")).to_contain_text("2 books added")
    page.get_by_role("link", name="Label the first book").click()
    first = shown_book(page)
    expect(page.locator(".screen-main")).to_contain_text(re.compile("Soups|Roses"))
    with page.expect_response(lambda response: "api/work" in response.url and response.json()["saved"]):
        page.keyboard.type("kitchen\n")
        page.keyboard.press("Enter")
    [card] = screen.my_labels(find_project(app.store, name), app.admin.id)["cards"]
    assert (card["id"], card["answer"]["genres"]) == (first, ["Kitchen"])
    expect(page.locator(".switcher summary")).to_have_text(name)


def test_each_tab_stays_in_its_project_and_a_member_sees_only_theirs(visit, app):
    other = create_project(app.store, "Classics", admin_id=app.admin.id)
    add_books(other, sample_books()[:1])
    people.redeem(app.store, people.invite(other, "Rita", "reviewer"), PASSWORD)
    page = visit("books")
    expect(page.locator("#listing")).to_contain_text("Book 1")
    page.locator(".switcher summary").click()
    page.locator(".switcher").get_by_role("link", name="Classics").click()
    expect(page.locator("#listing")).to_contain_text("Prejudice")
    page.wait_for_function("document.querySelector('#listing img')?.naturalWidth")
    open_tab(page, "Export")
    with page.expect_download() as download:
        page.locator('a[href*="what=books&suffix=.csv"]').click()
    assert "Prejudice" in download.value.path().read_text("utf-8")

    rita = visit("books", None)
    rita.get_by_label("Name").fill("Rita")
    rita.get_by_label("Password").fill(PASSWORD)
    rita.get_by_role("button", name="Sign in").click()
    expect(rita.locator("#listing")).to_contain_text("Prejudice")
    rita.get_by_role("link", name="Projects").click()
    expect(rita.locator("#projects h2")).to_have_text(["Classics"])
    expect(rita.get_by_role("tab", name="New project")).to_have_count(0)

    page.get_by_role("link", name="Team").click()
    expect(page.locator("#people tr b")).to_have_text(["Ada", "Rita"])
    expect(page.get_by_role("button", name="Password link")).to_have_count(0)
    page.locator("#people tr", has_text="Rita").get_by_role("button", name="Remove").click()
    expect(page.locator("#people tr b")).to_have_text(["Ada"])
    rita.reload()
    expect(rita.locator("#projects")).to_contain_text("You are in no project")
    accounts = visit("team").locator("#people tr", has_text="Rita")
    expect(accounts).to_contain_text("not a member")
    expect(accounts.get_by_role("button", name="Password link")).to_be_visible()


def test_a_token_is_shown_once_and_revoked_on_the_page(visit, app):
    page = visit("projects")
    open_tab(page, "API tokens")
    page.get_by_label("What the token is for").fill("Nightly")
    page.get_by_role("button", name="Create a token").dblclick()
    headers = {"Authorization": f"Bearer {page.locator('#new-token code').inner_text()}"}
    assert app.client().get("/api/v1/projects", headers=headers).status_code == 200
    page.reload()
    open_tab(page, "API tokens")
    page.get_by_role("button", name="Revoke").click()
    expect(page.locator("#tokens")).to_contain_text("no tokens")
    assert app.client().get("/api/v1/projects", headers=headers).status_code == 401


def test_an_admin_renames_a_project_and_deletes_it_by_its_name(visit, app):
    def open_renaming(page):
        open_tab(page, "Settings")
        open_section(page, "Rename or delete this project")

    create_project(app.store, "Trail", admin_id=app.admin.id)
    page, stale = visit("team?project=Trail"), visit("team?project=Trail")
    open_renaming(page), open_renaming(stale)
    expect(name := page.get_by_label("The project's name")).to_have_value("Trail")
    name.fill("Trial & error")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.locator(".switcher summary")).to_have_text("Trial & error")
    for own, typed, refusal in ((stale, "Trail", "not a member"), (page, "Trail", "type its name first")):
        if own is page:
            open_renaming(page)
        own.get_by_label("To delete it, type its name").fill(typed)
        own.get_by_role("button", name="Delete the project").click()
        expect(own.locator(".toast-body.error")).to_contain_text(refusal)
    page.get_by_label("To delete it, type its name").fill("trial & error")
    page.get_by_role("button", name="Delete the project").click()
    expect(page.locator("#projects")).to_contain_text("main")
    assert not {"Trail", "Trial & error"} & {project.name for project in list_projects(app.store)}
