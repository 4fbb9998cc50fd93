"""Saving under load, with a SIGKILL at the end, and the time from key to paint: `.ci/postgres python -m benchmarks.labelling`."""

import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
from sqlalchemy import select

from annotation.projects.directory import open_project
from annotation.store import schema
from benchmarks.common import scratch_home, seconds, spread
from imagine.books.samples import sample_books
from tests.support.browser import chromium, open_page, shown_book
from tests.support.databases import POSTGRES, postgres_database
from tests.support.server import Server
from tests.support.team import add_books, add_person, answer, rows

BOOKS, PEOPLE, PACE, SECONDS = 100_000, 50, 2.0, 30

_TIME_PAINTS = """() => {
  window.paints = [];
  addEventListener("keydown", (event) => {
    const main = document.querySelector(".screen-main"), before = main.dataset.book, cover = main.querySelector("img");
    const painted = () => requestAnimationFrame(() => setTimeout(() => window.paints.push(performance.now() - event.timeStamp)));
    if (event.key === "Enter" && !event.target.value) (function wait() { main.dataset.book !== before && cover.complete ? painted() : setTimeout(wait); })();
  }, true);
}"""


def load(database: str) -> None:
    with scratch_home() as home:
        project = open_project(url=database)
        print(f"  import of {BOOKS:,} books: {seconds(lambda: add_books(project, BOOKS)):.0f} s")
        secrets = [add_person(project, f"simulated {number}")[1] for number in range(PEOPLE)]
        times, acknowledged, errors = [], set(), []

        def annotate(client: httpx.Client) -> None:
            held = client.post("/api/work", json={}).json()["held"]
            time.sleep(random.uniform(0, PACE))
            for _ in range(int(SECONDS / PACE) + 5):
                start = time.perf_counter()
                try:
                    reply = client.post(
                        "/api/work", json={"answers": [answer(held[0], "romance", "history")], "have": held[1:]}
                    )
                except httpx.TransportError:
                    return
                times.append(time.perf_counter() - start)
                if reply.status_code != 200:
                    return errors.append(reply.text)
                acknowledged.update(reply.json()["saved"])
                held = reply.json()["held"]
                time.sleep(random.uniform(0.75, 1.25) * PACE)

        with Server(home, database) as server, ThreadPoolExecutor(PEOPLE) as pool:
            work = pool.map(annotate, [server.wait_for_model().client(secret) for secret in secrets])
            time.sleep(SECONDS)
            server.kill()
            list(work)
        lost = acknowledged - {row.key for row in rows(project, select(schema.answer.c.key))}
        taken = Counter(
            rows(project, select(schema.assignment.c.book_id).where(schema.assignment.c.state != "expired"))
        )
        print(
            f"  save: {spread(times)}; errors {len(errors)}; over-assigned {sum(n > 3 for n in taken.values())}; lost {len(lost)}"
        )
        project.store.close()


def paint(books: int = 40) -> None:
    with scratch_home() as home, Server(home) as server, chromium() as browser:
        project, samples = open_project(), itertools.cycle(sample_books())
        add_books(project, (replace(next(samples), id=str(number)) for number in range(books + 1)))
        page, book = open_page(browser, server.wait_for_model().url, "label", add_person(project, "simulated")[1]), None
        shown_book(page)
        network = page.context.new_cdp_session(page)
        network.send("Network.enable")
        network.send(
            "Network.emulateNetworkConditions",
            {"offline": False, "latency": 100, "downloadThroughput": -1, "uploadThroughput": -1},
        )
        page.evaluate(_TIME_PAINTS)
        for _ in range(books):
            book = shown_book(page, book)
            page.keyboard.type("fro\nhi\n\n", delay=60)
        page.wait_for_function(f"window.paints.length === {books}")
        print(
            "key to paint, with 100 ms of network delay:", spread([ms / 1000 for ms in page.evaluate("window.paints")])
        )


if __name__ == "__main__":
    print("SQLite")
    load("")
    if POSTGRES:
        print("PostgreSQL")
        with postgres_database() as url:
            load(url)
    paint()
