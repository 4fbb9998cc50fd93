"""Commands, memory, streaming, and saves during a burst of uploads: `python -m benchmarks.interfaces`."""

import subprocess
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import Manager
from pathlib import Path
from threading import Event

import httpx
import numpy as np
import psutil

from annotation.projects.directory import open_project
from benchmarks.common import IMAGINE, scratch_home, seconds, spread
from imagine.books.samples import example_books
from tests.support.browser import chromium, open_page
from tests.support.corpus import made_up_books
from tests.support.server import Server
from tests.support.team import add_books, add_person, answer
from tests.support.tiny import table

UPLOADERS = 30


def command(*arguments: object) -> tuple[float, float]:
    """Its seconds, and its peak memory in GB."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([*IMAGINE, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, run.memory_info().rss)
            time.sleep(0.01)
    assert run.returncode == 0
    return time.perf_counter() - start, peak / 1e9


def commands(home: Path) -> None:
    for arguments in (["--help"], ["recipes"], ["models", "list"], ["predict", "--title", "Emma"]):
        print(f"imagine {' '.join(arguments)}: {min(command(*arguments)[0] for _ in range(2)):.2f} s")
    for count in (500, 5000):
        took, peak = command("predict", table(home / "books.csv", made_up_books(count)), "--out", home / "out.csv")
        print(f"imagine predict, {count:,} short blurbs: {took:.1f} s, {peak:.2f} GB")


def saves(client: httpx.Client, count: int = 200) -> list[float]:
    held, times = client.post("/api/work", json={}).json()["held"], []
    for _ in range(count):
        start = time.perf_counter()
        held = client.post("/api/work", json={"answers": [answer(held[0], "teen")], "have": held[1:]}).json()["held"]
        times.append(time.perf_counter() - start)
        time.sleep(0.1)
    return times


def uploads(url: str, started: Event, over: Event) -> list[int]:
    book, statuses = example_books()[1], []

    def upload(client: httpx.Client) -> None:
        while not over.is_set():
            statuses.append(
                client.post("/api/predict", data={"blurb": book.blurb}, files={"cover": book.cover}).status_code
            )
            started.set()
            time.sleep(1)

    with ThreadPoolExecutor(UPLOADERS) as pool:
        pool.map(upload, [httpx.Client(base_url=url, timeout=120) for _ in range(UPLOADERS)])
    return statuses


def burst(server: Server, annotator: httpx.Client) -> None:
    """The uploaders have a process of their own, or they would hold up the client that is timed."""
    usual = saves(annotator)
    with Manager() as manager, ProcessPoolExecutor(1) as other:
        started, over = manager.Event(), manager.Event()
        sent = other.submit(uploads, server.url, started, over)
        started.wait()
        pressed = saves(annotator)
        over.set()
        statuses = sent.result()
    median, p95 = np.percentile(pressed, [50, 95]) / np.percentile(usual, [50, 95])
    print(f"saves: {spread(usual)}; beside {UPLOADERS} uploaders {spread(pressed)}; {median:.1f}x and {p95:.1f}x")
    print(f"  uploads answered {statuses.count(200)}, turned away {statuses.count(429)}, of {len(statuses)}")


def serving(home: Path) -> None:
    add_books(project := open_project(), 1000)
    secret = add_person(project, "simulated")[1]
    with chromium() as browser, Server(home) as server:
        page = open_page(browser, server.wait_for_model().url)
        page.get_by_role("link", name="Sign in").wait_for()
        example = page.get_by_role("button", name=example_books()[1].id)
        print(
            f"an example on the page: {seconds(lambda: (example.click(), page.locator('.verdict').wait_for())):.2f} s"
        )
        page.locator(".typography").wait_for()
        page.context.close()
        memory = psutil.Process(server.process.pid).memory_info
        print(f"serving: {memory().rss / 1e9:.2f} GB")
        burst(server, server.client(secret))
        print(f"after the burst: {memory().rss / 1e9:.2f} GB, of which {memory().shared / 1e9:.2f} is mapped files")


if __name__ == "__main__":
    with scratch_home() as folder:
        serving(folder)
        commands(folder)
