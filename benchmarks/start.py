"""Start-up beside an earlier release: `python -m benchmarks.start CHECKOUT`, where that is its folder. They take turns."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from benchmarks.common import IMAGINE, scratch_home, seconds
from imagine.books.samples import example_books
from tests.support.server import free_port

RUNS = 5


def one_title(checkout: Path) -> float:
    options = {
        "cwd": checkout,
        "env": os.environ | {"PYTHONPATH": str(checkout)},
        "capture_output": True,
        "check": True,
    }
    return seconds(partial(subprocess.run, [*IMAGINE, "predict", "--title", "Emma"], **options))


def first_answer(checkout: Path, method: str, path: str, **request: object) -> float:
    """From `imagine serve` to the answer to a request that is sent as soon as the port is open."""
    port, start = free_port(), time.perf_counter()
    options = {"cwd": checkout, "env": os.environ | {"PYTHONPATH": str(checkout)}, "stdout": subprocess.DEVNULL}
    with (
        subprocess.Popen([*IMAGINE, "serve", "--port", str(port)], **options) as server,
        httpx.Client(timeout=120) as client,
    ):
        while server.poll() is None:
            try:
                client.request(method, f"http://127.0.0.1:{port}{path}", **request).raise_for_status()
                break
            except httpx.ConnectError:
                time.sleep(0.02)
        took = time.perf_counter() - start
        server.terminate()
    return took


def first_prediction(checkout: Path, read_all: bool = False) -> float:
    """For a complete book whose text is sure."""
    book = example_books()[1]
    fields = {"blurb": book.blurb, "read_all": read_all}
    return first_answer(checkout, "POST", "/api/predict", data=fields, files={"cover": book.cover})


def first_prediction_with_its_cover_read(checkout: Path) -> float:
    return first_prediction(checkout, read_all=True)


def first_page(checkout: Path) -> float:
    return first_answer(checkout, "GET", "/")


def main(earlier: str) -> None:
    for measure in (one_title, first_prediction, first_prediction_with_its_cover_read, first_page):
        times = []
        for checkout in (Path(__file__).parents[1], Path(earlier)) * (1 + RUNS):
            with scratch_home():
                times.append(measure(checkout))
        now, before = median(times[2::2]), median(times[3::2])
        print(f"{measure.__name__}: {now:.1f} s; the earlier release {before:.1f} s; {now / before:.2f} of it")


if __name__ == "__main__":
    main(*sys.argv[1:])
