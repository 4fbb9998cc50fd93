"""Each feature through each interface, on a small and a large input: `python -m benchmarks.features DATA [PART...]`.

The parts are model, store and pages. The commands' times include their start; the others have the model loaded.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import httpx
from playwright.sync_api import Browser, Page, expect
from tabulate import tabulate

from annotation.accounts import people
from annotation.accounts.api_tokens import create_token
from annotation.agreement.study import Study
from annotation.books import catalogue
from annotation.exchange import enriching, exporting, importing, imports
from annotation.labelling import rounds
from annotation.projects.directory import create_project, open_project
from annotation.projects.project import Project
from benchmarks.common import imagine, read_books, scratch_home, seconds
from imagine import Book, load_model
from imagine.books.book_file import BookFile
from imagine.books.enrich import enrich
from imagine.own_scheme.bundle import model_for_taxonomy
from imagine.taxonomies.reading import load_taxonomy
from tests.support.browser import choose_file, chromium, open_page
from tests.support.large_project import write_records
from tests.support.server import Server
from tests.support.team import add_person, configure
from tests.support.tiny import table

INTERFACES = ("Python", "command", "HTTP", "page")
MODEL_SIZES, STORE_SIZES = (10, 1000), (100, 50_000)
Task = Callable[[], object] | None
# What shows that each page has its content.
PAGES = {
    "": ".examples button",
    "label": ".screen-main[data-book]",
    "review": ".screen-main[data-book]",
    "books": "#listing .title",
    "rounds": "#rounds .card",
    "models": "#versions .card",
    "inspector": "#overview .plot[tabindex]",
    "team": "#people td",
    "projects": "#projects .card",
}


@dataclass
class Site:
    """A running server, and an admin of all its projects."""

    server: Server
    browser: Browser
    first: Project
    secret: str
    api: httpx.Client

    def page(self, path: str = "") -> Page:
        return open_page(self.browser, self.server.url, path, self.secret)

    def call(self, method: str, path: str, **request: object) -> httpx.Response:
        return self.api.request(method, f"/api/v1/{path}", **request).raise_for_status()


def row(name: str, size: int, *tasks: Task) -> list[object]:
    return [name, size, *(task and seconds(task) for task in tasks)]


def model_rows(site: Site, books: Sequence[Book]) -> list[list[object]]:
    home, shipped, shelves = site.server.home, load_model(), load_taxonomy("bookcover30")
    file, size = table(home / f"{len(books)}.csv", books), len(books)
    site.call("POST", "projects", json={"name": (own := f"shelves {size}")})
    imagine("taxonomy", "set", "bookcover30", "--project", own)
    site.call("PATCH", f"projects/{own}/settings", json={"queue_order": "added", "retrain_every": 0})

    def by_http(path: str) -> None:
        for start in range(0, size, 100):
            given = [{"title": b.title, "blurb": b.blurb, "authors": b.authors} for b in books[start : start + 100]]
            site.call("POST", path, json={"books": given})

    def on_page(names: str = "") -> Task:
        (page := site.page()).get_by_role("tab", name="A table of books").click()
        page.get_by_role("button", name="Your own shelves").filter(visible=True).click()
        page.get_by_label("Your shelves").filter(visible=True).fill(names)

        def classify() -> None:
            choose_file(page, "Table", file.name, file)
            page.get_by_role("button", name="Classify the table").click()
            expect(page.locator("#table-result")).to_contain_text("Subjects were added")
            page.context.close()

        return classify

    shipped.predict(books[:1])
    return [
        row(
            "subjects for a table",
            size,
            lambda: enrich(BookFile(file), home / f"python-{size}.csv", shipped.stream, str),
            partial(imagine, "enrich", file, "--out", home / f"command-{size}.csv"),
            partial(by_http, "predictions"),
            on_page(),
        ),
        row(
            "the same in 30 own shelves",
            size,
            lambda: model_for_taxonomy(shelves, shipped).predict(books),
            partial(imagine, "enrich", file, "--taxonomy", "bookcover30", "--out", home / f"own-{size}.csv"),
            partial(by_http, f"projects/{own}/predictions"),
            on_page("\n".join(genre.name for genre in shelves.genres)),
        ),
    ]


def store_rows(site: Site, size: int) -> list[list[object]]:
    """Each interface has a project of its own."""
    home, projects = site.server.home, [create_project(site.first.store, f"{name}{size}") for name in INTERFACES]
    for project in projects:
        people.invite(project, "Admin", "admin")
    write_records(file := home / f"{size}.jsonl", size)
    own, command, http, shown = projects[0], *(project.name for project in projects[1:])
    page = site.page(f"books?project={shown}")
    page.get_by_role("tab", name="Import").click()
    plan = {"name": "Pilot", "people": ["Admin"], "selection": {"sample": size // 10}}

    def run(*arguments: object) -> Task:
        return partial(imagine, *arguments, "--project", command)

    def call(method: str, path: str, **request: object) -> Task:
        return partial(site.call, method, f"projects/{http}/{path}", **request)

    def import_on_page() -> None:
        choose_file(page, "Table", file.name, file)
        page.locator("#import").click()
        expect(page.locator("#import-result")).to_contain_text(f"{size:,} books added")

    def search_on_page() -> None:
        page.get_by_label("Search").fill(f"x{size - 1}")
        expect(page.locator("#listing .title")).to_have_count(1)

    def search() -> None:
        with own.store.read() as db:
            catalogue.list_books(db, own, catalogue.Filter(f"x{size - 1}"))

    def agreement_on_page() -> None:
        page.goto(f"{site.server.url}/agreement?project={shown}")
        page.locator("#agreement .plot[tabindex]").first.wait_for()

    rows = [
        row(
            "importing books with three answers",
            size,
            partial(importing.import_file, own, BookFile(file)),
            run("books", "import", file),
            call("POST", f"imports?name={file.name}", content=file.read_bytes()),
            import_on_page,
        )
    ]
    page.get_by_role("tab", name="Browse").click()
    expect(page.locator("#listing .title")).to_have_count(catalogue.PAGE)
    first, second, third, _ = (imports.list_imports(project)[0]["id"] for project in projects)
    return [
        *rows,
        row(
            "exporting final labels, first computed",
            size,
            partial(exporting.export, own, "labels", home / "python.csv"),
            run("books", "export", "--what", "labels", "--out", home / "command.csv"),
            call("GET", "exports/labels.csv"),
            None,
        ),
        row("search", size, search, None, call("GET", f"books?search=x{size - 1}"), search_on_page),
        row(
            "agreement", size, lambda: Study(own).report, run("agreement"), call("GET", "agreement"), agreement_on_page
        ),
        row(
            "the imported file with final labels",
            size,
            partial(enriching.enrich_import, own, first, home / f"python-{size}.jsonl"),
            run("enrich", file, "--out", home / f"command-{size}.jsonl"),
            call("GET", f"imports/{third}/enriched"),
            None,
        ),
        row(
            "opening a round of a tenth",
            size,
            partial(rounds.create_round, own, rounds.RoundPlan(**plan)),
            run("rounds", "create", "Pilot", "--person", "Admin", "--sample", size // 10),
            call("POST", "rounds", json=plan),
            None,
        ),
        row(
            "undoing the import",
            size,
            partial(imports.undo_import, own, first),
            run("imports", "undo", second),
            call("DELETE", f"imports/{third}"),
            None,
        ),
    ]


def page_rows(site: Site, size: int) -> list[list[object]]:
    """In a tab that has the scripts in its cache."""
    people.invite(project := create_project(site.first.store, f"pages{size}"), "Admin", "admin")
    write_records(file := site.server.home / "pages.jsonl", size)
    importing.import_file(project, BookFile(file))
    configure(project, answers_per_book=4)
    exporting.final_rows(project)
    (page := site.page("inspector")).locator(PAGES["inspector"]).first.wait_for()

    def load(path: str) -> None:
        page.goto(f"{site.server.url}/{path}?project={project.name}")
        page.locator(PAGES[path]).first.wait_for()

    return [row(f"opening /{path}", size, None, None, None, partial(load, path)) for path in PAGES]


def main(data: str, *parts: str) -> None:
    books = [replace(book, cover=None) for book in read_books(Path(data), "readers-valid")]
    known = {
        "model": (MODEL_SIZES, lambda site, size: model_rows(site, books[:size])),
        "store": (STORE_SIZES, store_rows),
        "pages": (STORE_SIZES, page_rows),
    }
    with scratch_home() as home, chromium() as browser:
        admin, secret = add_person(first := open_project(), "Admin", "admin")
        with Server(home) as server:
            (api := server.wait_for_model().client()).timeout = 600
            api.headers["Authorization"] = f"Bearer {create_token(first.store, admin.id, 'benchmark')}"
            site = Site(server, browser, first, secret, api)
            for sizes, measure in map(known.get, parts or known):
                for size in sizes:
                    print(tabulate(measure(site, size), ["seconds", "books", *INTERFACES], floatfmt=".2f"), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
