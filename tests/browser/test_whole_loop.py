"""From a fresh install to a retrained model and back, through the pages."""

import re

from nltk.metrics import masi_distance
from nltk.metrics.agreement import AnnotationTask
from playwright.sync_api import expect

from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from tests.support.browser import click_point, open_page, open_tab, shown_book, type_labels
from tests.support.corpus import made_up_books
from tests.support.server import Server
from tests.support.team import PASSWORD

KEYS = {
    "mystery": "myst",
    "fantasy": "fan",
    "romance": "ro",
    "food": "cook",
    "business": "bus",
    "science": "science",
    "travel": "tra",
    "humor": "humor",
}


def join(browser, server, link, name=None):
    page = open_page(browser, server.url, link.removeprefix(f"{server.url}/"))
    if name:
        page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    return page


def test_import_label_agree_settle_retrain_and_roll_back(browser, home, tmp_path, model):
    books = made_up_books(240, house_rule=True)
    unlabelled = [book_record(book) | {"category": "", "genres": []} for book in books[:6]]
    write_table(tmp_path / "books.csv", BOOK_FIELDS, unlabelled + [book_record(book) for book in books[6:]])

    with Server(home) as server:

        def served():
            return server.client().post("/api/predict", data={"blurb": made_up_books(1, seed=5)[0].blurb}).json()

        admin = join(browser, server, re.search(r"http\S+token=\S+", server.log.read_text())[0], "Admin")
        open_tab(admin, "Import")
        admin.locator("input[type=file]").first.set_input_files(tmp_path / "books.csv")
        expect(admin.locator("#outcome")).to_contain_text("blurb → blurb")
        admin.locator("#import").click()
        expect(admin.locator("#import-result")).to_contain_text("240 books added")

        admin.get_by_role("link", name="Team").click()
        votes = []
        for person in range(3):
            admin.get_by_label("Name", exact=True).fill(f"simulated {person}")
            admin.get_by_role("button", name="Invite").click()
            expect(admin.locator("#link")).to_contain_text(f"simulated {person}")
            page, book = join(browser, server, admin.locator("#link code").inner_text()), None
            for _ in range(6):
                truth = books[(book := shown_book(page, book)) - 1]
                genres = ["humor"] if (person, book) == (0, 2) else truth.genres
                type_labels(page, truth.category[0], *map(KEYS.get, genres))
                votes.append(
                    (person, book, frozenset({truth.category, *((truth.category, genre) for genre in genres)}))
                )
            expect(page.locator('[data-part="sync"]')).to_have_text("All saved")
            page.context.close()

        admin.get_by_role("link", name="Agreement").click()
        expect(admin.locator(".stat b").first).to_have_text(f"{AnnotationTask(votes, masi_distance).alpha():.3f}")
        click_point(admin, "Most confused genres", ".point path")
        expect(admin.locator("#listing .title")).to_have_text([books[1].title])

        admin.get_by_role("link", name="Review", exact=True).click()
        assert shown_book(admin) == 2
        for key in ("Alt+2", "Alt+o", "Enter"):
            admin.keyboard.press(key)
        expect(admin.get_by_text("Nothing to settle")).to_be_visible()

        assert "Travel" not in served()["genres"]
        admin.get_by_role("link", name="Models").click()
        admin.get_by_role("button", name="Retrain", exact=True).click()
        expect(admin.locator("#jobs")).to_contain_text("It went live", timeout=600_000)
        assert "Travel" in served()["genres"] and served()["model"] != model.version
        admin.get_by_role("button", name="Roll back").click()
        expect(admin.locator(".version.chosen h3").first).to_contain_text(model.version)
        assert served()["model"] == model.version
        assert admin.faults == []
