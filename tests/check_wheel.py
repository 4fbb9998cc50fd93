"""Run by `make check-wheel`: the built wheel, away from the checkout, serves its pages and predicts."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support.server import Server


def test_the_wheel_serves_and_predicts(tmp_path, model):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, Path(__file__).parent.parent], check=True
    )
    venv.create(place := tmp_path / "venv", with_pip=True)
    subprocess.run([place / "bin/pip", "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    # The dependencies, gigabytes of them, are borrowed. A path entry does not bring the checkout's editable install along.
    (next(place.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    with Server(tmp_path / "home", command=[place / "bin/imagine"], PYTHONPATH="") as server:
        client = server.wait_for_model().client()
        assert client.post("/api/predict", data={"title": "Easy bread recipes"}).json()["model"] == model.version
        assert [client.get(path).status_code for path in ("/", "/sign-in", "/ui/label.js")] == [200] * 3
