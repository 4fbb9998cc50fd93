"""Own schemes on Classify and Models, and the switch that turns cover skipping off."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from annotation.projects.directory import create_project, open_store
from annotation.scheme import taxonomy_toml
from imagine.taxonomies.reading import taxonomy_of_names
from tests.support.browser import choose, open_page, open_section
from tests.support.corpus import made_up_books
from tests.support.server import Server, wait_for
from tests.support.team import add_books, add_person


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with Server(home := tmp_path_factory.mktemp("own")) as server:
        server.store = open_store(folder=home)
        yield server.wait_for_model()


def test_a_visitor_sees_a_book_placed_among_their_shelves(browser, app):
    page = open_page(browser, app.url)
    open_section(page, "Your own shelves")
    (shelves := page.get_by_label("Your shelves").first).fill("Crime\n<b>Cooking</b>\nPoetry")
    page.get_by_role("button", name="Cookbook").click()
    expect(page.locator(".subject .name").first).to_have_text("<b>Cooking</b>")
    expect(page.locator(".verdict")).to_contain_text("The scores are estimates")
    shelves.fill("Crime\ncrime")
    page.get_by_role("button", name="Find the genres").click()
    expect(page.locator("#answer")).to_contain_text("line 2: 'crime' is repeated")
    assert page.faults == []
    page.context.close()


def test_an_admin_sees_the_nodes_and_corrects_their_shipped_labels(browser, app):
    shop = create_project(app.store, "shop", taxonomy_toml(taxonomy_of_names("Red; Cooking")))
    add_books(shop, [replace(book, category="", genres=()) for book in made_up_books(6)])
    page = open_page(browser, app.url, "models?project=shop", add_person(shop, "Admin", "admin")[1])
    expect(page.locator("#own-scheme tr", has_text="Cooking")).to_contain_text("Cookbooks")
    open_section(page, "Correct the shipped labels")
    choose(page, "Your node", "Red")
    choose(page, "Shipped labels", "fiction > Romance")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Save these labels").dblclick()
    expect(row := page.locator("#own-scheme tr", has_text="Red")).to_contain_text("your choice")
    expect(row).to_contain_text("fiction > Romance")
    page.get_by_role("button", name="Find them by its description").click()
    expect(row).not_to_contain_text("your choice")

    def hold_the_first_for_cooking(route):
        held.append(route) if "Cooking" in route.request.post_data and not held else route.continue_()

    held = []
    page.route("**/queue/join*", hold_the_first_for_cooking)
    choose(page, "Your node", "Cooking")
    expect(page.get_by_label("Shipped labels", exact=True)).to_be_disabled()
    wait_for(lambda: page.wait_for_timeout(1) or held)
    page.get_by_role("button", name="Save these labels").click()
    expect(page.locator(".toast-body.error")).to_contain_text("not shown yet")
    held[0].continue_()
    expect(page.locator("#shipped-labels")).to_contain_text("Cookbooks")
    assert page.faults == []
    page.context.close()
