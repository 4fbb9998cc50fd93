import shutil
import subprocess

from playwright.sync_api import expect

from annotation import scheme
from annotation.store import schema
from imagine import Book
from imagine.books.samples import sample_books
from tests.support.browser import open_page, shown_book, type_labels
from tests.support.screens import saved
from tests.support.server import Server, free_port, wait_for
from tests.support.team import PASSWORD, add_books, add_person, configure, labelled_rows

HOSTILE = "<img src=x onerror=document.title='run'>${document.title='run'}{{7*7}}`"


def test_three_people_label_through_a_reload_a_dropped_connection_and_a_restart(browser, sqlite_project, home):
    add_books(sqlite_project, sample_books()[:8])
    people, expected = [add_person(sqlite_project, f"simulated {n}") for n in range(3)], []

    def label(index, count):
        for _ in range(count):
            book = shown_book(pages[index], last.get(index))
            type_labels(pages[index], "f", "ro", "hi") if index else type_labels(pages[index], "n", "bio")
            last[index] = book
            expected.append((people[index][0].id, book, "history|romance" if index else "biography"))

    with Server(home) as server:
        pages, last = [open_page(browser, server.url, "label", secret) for _, secret in people], {}
        for index in range(3):
            label(index, 2)
        assert pages[0].evaluate("document.documentElement.scrollHeight <= innerHeight")

        book = shown_book(pages[0], last[0])
        pages[0].keyboard.type("nsci\n")
        pages[0].reload()
        assert shown_book(pages[0]) == book
        expect(pages[0].locator('[aria-selected="true"]')).to_have_text("Science & Math")
        pages[0].keyboard.press("Enter")
        expected.append((people[0][0].id, book, "science"))
        last[0] = book

        saved(pages[1])
        pages[1].route(
            "**/api/work", lambda route: (route.fetch(), route.abort())
        )  # the save arrives, its reply does not
        label(1, 2)
        expect(pages[1].locator('[data-part="sync"]')).to_contain_text("No connection")
        pages[1].unroute_all(behavior="wait")

        saved(pages[2])
        server.kill()
        label(2, 2)
        server.start()
        pages[2].reload()
        for index, count in enumerate((5, 4, 4)):
            label(index, count)
            saved(pages[index])
            expect(pages[index].get_by_text("Nothing is left for you")).to_be_visible()
            assert pages[index].faults == []
    assert sorted(labelled_rows(sqlite_project, schema.answer, "person_id", "book_id", "genres")) == sorted(expected)
    assert len(expected) == 24


def test_markup_stays_text_on_every_page_under_a_proxys_sub_path(browser, sqlite_project, home, tmp_path, needs):
    needs(nginx := shutil.which("nginx"), "nginx")
    scheme.set_taxonomy(
        sqlite_project, f'name = "flat"\n[[genres]]\nid = "a"\nname = "A {HOSTILE}"\n[[genres]]\nid = "b"\nname = "B"\n'
    )
    add_books(sqlite_project, [Book(title=HOSTILE, authors=[HOSTILE], blurb=HOSTILE, cover=sample_books()[0].cover)])
    configure(sqlite_project, answers_per_book=2)
    other, port = add_person(sqlite_project, "Other")[1], free_port()
    add_person(sqlite_project, HOSTILE, "admin")
    url = f"http://127.0.0.1:{port}/genres"
    with Server(home, arguments=("--public-url", url)) as server:
        temporary = "".join(
            f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port};"
            f"location /genres/ {{ proxy_pass {server.url}/; proxy_buffering off; proxy_set_header Host $http_host; }} }} }}"
        )
        with subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as proxy:
            try:
                wait_for((tmp_path / "pid").exists)
                server.client(other).post("/api/work", json={})
                server.client(other).post(
                    "/api/work", json={"answers": [{"key": "12345678", "book": 1, "genres": ["b"], "note": HOSTILE}]}
                )
                page = open_page(browser, url, "label")
                page.get_by_label("Name").fill(HOSTILE)
                page.get_by_label("Password").fill(PASSWORD)
                page.keyboard.press("Enter")
                expect(page.locator('[data-part="title"]')).to_have_text(HOSTILE)
                page.keyboard.type("a\n\n")
                saved(page)
                for name, place in (
                    ("Review", ".screen-votes"),
                    ("Books", "#listing"),
                    ("Agreement", "#agreement section:has(h3:text-is('People'))"),
                    ("Team", "#people"),
                ):
                    page.get_by_role("link", name=name, exact=True).click()
                    expect(page.locator(place).first).to_contain_text(HOSTILE)
                    assert (page.locator('img[src="x"]').count(), page.title(), page.faults) == (0, "IMAGINE", [])
            finally:
                proxy.terminate()
