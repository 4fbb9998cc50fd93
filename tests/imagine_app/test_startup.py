"""What a server answers while it starts."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx
from fastapi import FastAPI

from imagine_app.services import Services
from imagine_app.startup import StartingApp
from tests.support.server import Server


def test_a_prediction_does_not_wait_for_the_pages_and_a_page_does(sqlite_project, monkeypatch):
    release, whole, pages = threading.Event(), FastAPI(), []
    whole.get("/label")(lambda: "the page")
    monkeypatch.setattr(StartingApp, "_create_whole_app", lambda _: release.wait(120) and whole)

    async def start():
        app = StartingApp(Services(sqlite_project.store))
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")

        async def open_page():
            pages.append((await client.get("/label")).json())
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(app.run)
            tasks.start_soon(open_page)
            assert (await client.post("/api/predict", data={"title": "Emma"})).json()["genres"]
            foreign = await client.post(
                "/api/predict", data={"title": "Emma"}, headers={"Sec-Fetch-Site": "cross-site"}
            )
            assert foreign.status_code == 403 and not pages
            release.set()

    with ThreadPoolExecutor(1) as pool:  # after a browser test, Playwright's event loop runs in this thread
        pool.submit(anyio.run, start).result()
    assert pages == ["the page"]


def test_predictions_need_no_gradio():
    program = "import sys, imagine_app.startup; sys.exit('gradio' in sys.modules or 'pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_server_that_is_stopped_while_it_starts_ends_quietly(home):
    with Server(home) as server:
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert "Traceback" not in server.log.read_text() and not (home / "labels.db-wal").exists()
