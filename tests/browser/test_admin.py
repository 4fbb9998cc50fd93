"""What admins and researchers click: Team, Models, Agreement, exports, and the inspector's other sources."""

import json
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from annotation.accounts import people
from annotation.jobs import runner
from annotation.projects.directory import open_project
from annotation.projects.settings import read_settings
from annotation.scheme import current_scheme
from imagine.model import registry
from imagine.model.manifest import MANIFEST, read_manifest, write_manifest
from tests.support.browser import click_point, open_page, open_section, open_tab, shown_book
from tests.support.corpus import made_up_books
from tests.support.screens import press_twice
from tests.support.server import Server, wait_for
from tests.support.team import add_books, add_people, add_person, answer, configure, label_all
from tests.support.tiny import table


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with Server(home := tmp_path_factory.mktemp("admin")) as server:
        server.project = open_project(folder=home)
        add_books(server.project, made_up_books(30))
        server.secret = add_person(server.project, "Admin", "admin")[1]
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
        with app.project.store.read() as db:
            scheme = current_scheme(db, app.project)
            return read_settings(db, app.project).answers_per_book, scheme.guidelines, scheme.taxonomy.name

    page = visit("team")
    edits = {
        "Settings": ("People for each book", lambda _: "2"),
        "Guidelines": ("Guidelines", lambda _: "Be brief."),
        "Taxonomy": ("Taxonomy, as TOML", lambda text: text.replace('name = "books"', 'name = "ours"')),
    }
    for tab, (label, edit) in edits.items():
        open_tab(page, tab)
        if tab == "Taxonomy":
            open_section(page, "As TOML, and earlier versions")
        field = page.get_by_role("spinbutton" if tab == "Settings" else "textbox", name=label)
        expect(field).to_have_value(re.compile("[^0]"))
        field.fill(edit(field.input_value()))
        page.get_by_role("button", name=f"Save the {tab.lower()}").click()
    wait_for(lambda: stored() == (2, "Be brief.", "ours"))


def test_an_old_team_tab_replaces_nothing_unasked_and_earlier_versions_can_be_read(visit, app):
    def save(page, tab, role, label, value):
        open_tab(page, tab)
        page.get_by_role(role, name=label).fill(value)
        page.get_by_role("button", name=f"Save the {tab.lower()}").click()

    def stored():
        with app.project.store.read() as db:
            return (
                current_scheme(db, app.project).guidelines,
                read_settings(db, app.project).lease_minutes,
                read_settings(db, app.project).retrain_every,
            )

    old, new = visit("team"), visit("team")
    for page in (old, new):
        open_tab(page, "Guidelines")
        expect(page.get_by_role("textbox", name="Guidelines")).not_to_be_empty()
        open_tab(page, "Settings")
        expect(page.get_by_role("spinbutton", name="Lease")).to_have_value("30")
    save(new, "Settings", "spinbutton", "Lease", "45")
    save(new, "Guidelines", "textbox", "Guidelines", "Newer.")
    wait_for(lambda: stored() == ("Newer.", 45, 0))
    save(old, "Settings", "spinbutton", "Lease", "10")
    expect(old.get_by_text("lease minutes was set to 45")).to_be_visible()
    old.get_by_role("spinbutton", name="Lease").fill("30")
    save(old, "Settings", "spinbutton", "Retrain after", "9000")
    expect(old.get_by_role("spinbutton", name="Lease")).to_have_value("45")
    save(old, "Guidelines", "textbox", "Guidelines", "Older.")
    expect(old.locator("#guidelines-conflict pre")).to_have_text("-Newer.\n+Older.")
    assert stored() == ("Newer.", 45, 9000)
    with app.project.store.read() as db:
        versions = current_scheme(db, app.project).guideline_id
    old.get_by_role("button", name=f"Replace version {versions}").click()
    expect(old.locator("#guidelines-versions button").first).to_contain_text(f"{versions + 1} ·")
    assert stored()[0] == "Older."
    old.locator("#guidelines-versions").get_by_role("button", name=re.compile("^1 ")).click()
    expect(old.locator("#guidelines-versions pre")).to_contain_text("Judge the book")


def test_second_presses_and_a_refused_role_on_the_people_tab(visit, app):
    page = visit("team")
    page.get_by_label("Name", exact=True).fill("Newcomer")
    row = page.locator("#people tr", has_text="Newcomer")
    press_twice(page, page.get_by_role("button", name="Invite"), row.wait_for)
    page.get_by_label("Name", exact=True).press("Enter")
    assert people.link_owner(app.project.store, page.locator("#link code").inner_text().partition("=")[2]) == "Newcomer"
    row.get_by_role("combobox").select_option("reviewer")
    expect(row.locator("option[selected]")).to_have_text("reviewer")
    expect(row.get_by_role("combobox")).to_have_value("reviewer")
    page.get_by_label("Role of Admin").select_option("annotator")
    expect(page.get_by_test_id("toast-text")).to_have_text(["Admin is the only admin. Make another one first."])
    expect(page.get_by_label("Role of Admin")).to_have_value("admin")
    page.reload()
    press_twice(page, row.get_by_role("button", name="Deactivate"), row.get_by_text("Reactivate").wait_for)
    row.get_by_role("combobox").select_option("researcher")  # handled after whatever the second press sent
    expect(row.locator("option[selected]")).to_have_text("researcher")
    assert "deactivated" in row.inner_text()


def test_every_export_link_gives_a_file(visit):
    page = visit("books")
    open_tab(page, "Export")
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
    other = registry.add_bundle(pytestconfig.rootpath / "tests" / "fixtures" / "bundle-format-1")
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


def test_each_agreement_chart_lists_its_books(visit, app):
    configure(app.project, answers_per_book=5)
    first, second = add_people(app.project, 2)
    label_all(app.project, first, lambda book: answer(book, "food" if book == 9 else "teen" if book > 5 else "arts"))
    label_all(app.project, second, lambda book: answer(book, "food" if book == 9 else "teen" if book > 3 else "arts"))
    page, differing = visit("agreement"), [book.title for book in made_up_books(30)[3:5]]
    for chart, mark, heading in (
        ("Alpha by genre", ".point", "People differ on"),
        ("Annotator against annotator", ".heatmap-label", "differ: 2 books"),
        ("Most confused genres", ".point path", "One chose Arts"),
        ("Over time", ".point", "Finished in the period"),
    ):
        click_point(page, chart, mark)
        expect(page.locator("#listing h3")).to_contain_text(heading)
        titles = page.locator("#listing .title").all_inner_texts()
        assert (titles[:2], len(titles)) == (differing, 20 if chart == "Over time" else 2)
    expect(page.locator("tr", has_text="Too few books").locator("td").nth(1)).to_have_text("–")
    page.get_by_role("radio", name="Plain MASI").check()  # the panel changes, but not this chart's figure
    expect(page.locator("#listing h3")).to_have_count(0)
    click_point(page, "Most confused genres", ".point path")
    expect(page.locator("#listing h3")).to_contain_text("One chose Arts")


def test_second_presses_an_old_tab_and_rolling_back_on_models(visit, app, monkeypatch):
    def card(version):
        return page.locator(".version", has=page.get_by_role("heading", name=version))

    def shows_live(version):
        expect(page.locator(".version.chosen h3").first).to_contain_text(version)

    monkeypatch.setenv("IMAGINE_HOME", str(app.home))
    for version in ("second", "third"):
        folder = shutil.copytree(registry.SHIPPED, app.home / "models" / version)
        write_manifest(folder, json.loads((folder / MANIFEST).read_bytes()) | {"version": version, "parent": "gone"})
    page = visit("models")
    for version in ("third", "second"):
        press_twice(page, card(version).get_by_role("button", name="Make live"), lambda: shows_live(version))  # noqa: B023
    page.get_by_role("button", name="Roll back to third").click()
    shows_live("third")
    page.route("**/queue/join*", lambda route: route.continue_() if "use" in route.request.post_data else None)
    registry.make_live(shipped := read_manifest(registry.SHIPPED).version)
    page.get_by_role("button", name="Roll back to second").click()
    expect(page.get_by_text(f"{shipped} went live after")).to_be_visible()
    assert registry.live_folder() == registry.SHIPPED

    page = visit("models")
    retrain, cancel = (page.get_by_role("button", name=name, exact=True) for name in ("Find doubtful labels", "Cancel"))
    press_twice(page, retrain, cancel.wait_for)
    press_twice(page, cancel, retrain.wait_for)
    page.reload()
    expect(page.locator("#jobs .tag")).to_have_text(["cancelled"])
    assert [job.status for job in runner.recent(app.project)] == ["cancelled"]
