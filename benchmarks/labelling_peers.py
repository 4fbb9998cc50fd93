"""Save an answer and get the next book, beside Label Studio and Potato: `python -m benchmarks.labelling_peers LS POTATO`.

LS and POTATO are virtual environments with `label-studio` and `potato-annotation` installed. Each tool runs on
loopback with its default storage and its telemetry off. Simulated annotators make the requests of its own screen.
"""

import json
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np

from annotation.projects.directory import open_project
from benchmarks.common import scratch_home, seconds, spread
from imagine.taxonomies.reading import load_taxonomy
from tests.support.corpus import made_up_books
from tests.support.server import Server, free_port, wait_for
from tests.support.team import PASSWORD, add_books, add_person, answer

BOOKS, PEOPLE, PACE = made_up_books(10_000), 20, 2.0
GENRES = [genre.id for genre in load_taxonomy().genres]
Round = Callable[[], None]


@contextmanager
def serving(command: list[str], home: Path, **environment: str) -> Iterator[Callable[[], httpx.Client]]:
    """`command` ends with its option for the port."""
    url = f"http://127.0.0.1:{(port := free_port())}"

    def answers() -> bool:
        assert process.poll() is None, (home / "log").read_text()
        with suppress(httpx.TransportError):
            return bool(httpx.get(url))
        return False

    with (home / "log").open("w") as log:
        environment = os.environ | {"PYTHONPATH": ""} | environment
        process = subprocess.Popen([*command, str(port)], cwd=home, env=environment, stdout=log, stderr=log)
    try:
        wait_for(answers, 600)
        yield lambda: httpx.Client(base_url=url, timeout=300, follow_redirects=True)
    finally:
        process.kill()


@contextmanager
def imagine(home: Path) -> Iterator[list[Round]]:
    def annotator(client: httpx.Client) -> Round:
        held = client.post("/api/work", json={}).json()["held"]

        def round_() -> None:
            reply = client.post("/api/work", json={"answers": [answer(held[0], "romance")], "have": held[1:]}).json()
            assert reply["saved"] and reply["cards"]
            held[:] = reply["held"]

        return round_

    add_books(project := open_project(), BOOKS)
    with Server(home) as server:
        server.wait_for_model()
        yield [annotator(server.client(add_person(project, f"simulated {n}")[1])) for n in range(PEOPLE)]


@contextmanager
def potato(home: Path, venv: Path) -> Iterator[list[Round]]:
    def annotator(client: httpx.Client, name: str) -> Round:
        client.post("/register", data={"email": name, "pass": PASSWORD}).raise_for_status()
        page = [client.get("/annotate").text]

        def shown() -> str:
            return re.search(r'id="instance_id"[^>]*value="([^"]+)"', page[0])[1]

        def round_() -> None:
            item = {"instance_id": shown()}
            client.post(
                "/updateinstance", json=item | {"annotations": {"genres:romance": "romance"}}
            ).raise_for_status()
            page[0] = client.post("/annotate", json=item | {"action": "next_instance"}).raise_for_status().text
            assert shown() != item["instance_id"]

        return round_

    (home / "books.json").write_text("\n".join(json.dumps({"id": book.id, "text": book.text}) for book in BOOKS))
    config = {
        "annotation_task_name": "genres",
        "task_dir": ".",
        "output_annotation_dir": "out",
        "data_files": ["books.json"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "user_config": {"allow_all_users": True},
        "max_annotations_per_item": 3,
        "annotation_schemes": [
            {"annotation_type": "multiselect", "name": "genres", "description": "Genres", "labels": GENRES}
        ],
    }
    (home / "config.yaml").write_text(json.dumps(config))
    with serving([f"{venv}/bin/potato", "start", "config.yaml", "--host", "127.0.0.1", "-p"], home) as connect:
        yield [annotator(connect(), f"simulated{n}") for n in range(PEOPLE)]


@contextmanager
def label_studio_clients(home: Path, venv: Path, people: int) -> Iterator[list[httpx.Client]]:
    """A running Label Studio, and a client for each of its simulated users."""

    def signed_up(client: httpx.Client, name: str) -> httpx.Client:
        client.get("/user/signup/")
        form = {
            "email": f"{name}@example.com",
            "password": PASSWORD,
            "csrfmiddlewaretoken": client.cookies["csrftoken"],
        }
        client.post("/user/signup/", data=form).raise_for_status()
        return client

    quiet = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
    options = ["--no-browser", "--data-dir", str(home), "--internal-host", "127.0.0.1", "-p"]
    with serving([f"{venv}/bin/label-studio", *options], home, **quiet) as connect:
        yield [signed_up(connect(), f"simulated{n}") for n in range(people)]


@contextmanager
def label_studio(home: Path, venv: Path) -> Iterator[list[Round]]:
    def annotator(client: httpx.Client) -> Round:
        task = client.get(f"{project}/next/").raise_for_status().json()

        def round_() -> None:
            result = [{"from_name": "genres", "to_name": "text", "type": "choices", "value": {"choices": ["romance"]}}]
            client.post(f"/api/tasks/{task['id']}/annotations/", json={"result": result}).raise_for_status()
            task.update(client.get(f"{project}/next/").raise_for_status().json())

        return round_

    with label_studio_clients(home, venv, PEOPLE) as clients:
        choices = "".join(f'<Choice value="{genre}"/>' for genre in GENRES)
        view = f'<View><Text name="text" value="$text"/><Choices name="genres" toName="text" choice="multiple">{choices}</Choices></View>'
        made = clients[0].post(
            "/api/projects/", json={"title": "genres", "label_config": view, "maximum_annotations": 3}
        )
        project = f"/api/projects/{made.raise_for_status().json()['id']}"
        clients[0].post(f"{project}/import", json=[{"text": book.text} for book in BOOKS]).raise_for_status()
        yield [annotator(client) for client in clients]


def timed(annotators: list[Round], wait: Callable[[], object], rounds: int) -> tuple[list[float], int]:
    """The seconds of the rounds that succeeded, and how many failed."""
    times: list[float] = []

    def work(round_: Round) -> None:
        for _ in range(rounds):
            wait()
            with suppress(httpx.HTTPError):
                times.append(seconds(round_))

    with ThreadPoolExecutor(len(annotators)) as pool:
        list(pool.map(work, annotators))
    return times, rounds * len(annotators) - len(times)


def main(studio_venv: str, potato_venv: str) -> None:
    tools = {
        "IMAGINE": (imagine, 10),
        "Potato": (lambda home: potato(home, Path(potato_venv).resolve()), 10),
        "Label Studio": (lambda home: label_studio(home, Path(studio_venv).resolve()), 3),
    }
    waits = {
        "staggered": lambda: time.sleep(random.uniform(0, 2 * PACE)),
        "all at once": threading.Barrier(PEOPLE).wait,
    }
    own = {}
    for name, (start, rounds) in tools.items():
        with scratch_home() as home, start(home) as annotators:
            for round_ in annotators:  # to warm up
                round_()
            for pattern, wait in waits.items():
                times, failed = timed(annotators, wait, rounds)
                ratio = (p95 := np.percentile(times, 95)) / own.setdefault(pattern, p95)
                print(f"{name}, {pattern}: {spread(times)}; {failed} failed; p95 {ratio:.1f}x IMAGINE's", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
