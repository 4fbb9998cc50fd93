"""Run by `make check-wheel`: installed away from the checkout, from a wheel or from git, the app serves and predicts."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.server import Server

ROOT = Path(__file__).parent.parent


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def repository(folder):
    """The working tree as a new repository, since the checkout may have no history, or changes that are not committed."""
    git = [
        "git",
        "--git-dir",
        folder / "copy.git",
        "--work-tree",
        ROOT,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
    ]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *step], cwd=ROOT, check=True)
    return f"git+{(folder / 'copy.git').as_uri()}"


@pytest.mark.parametrize("package", [wheel, repository])
def test_an_install_serves_and_predicts(package, tmp_path, model):
    venv.create(place := tmp_path / "venv", with_pip=True)
    subprocess.run(
        [place / "bin/pip", "install", "--no-deps", package(tmp_path)], env=os.environ | {"PYTHONPATH": ""}, check=True
    )
    # The dependencies, gigabytes of them, are borrowed. A path entry does not bring the checkout's editable install along.
    (next(place.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    with Server(tmp_path / "home", command=[place / "bin/imagine"], PYTHONPATH="") as server:
        client = server.wait_for_model().client()
        assert client.post("/api/predict", data={"title": "Easy bread recipes"}).json()["model"] == model.version
        assert [client.get(path).status_code for path in ("/", "/sign-in", "/ui/label.js")] == [200] * 3
        installed = next(place.glob("lib/*/site-packages/imagine"))
        assert all((installed / name).exists() for name in ("weights/typography/model.json", "recipes/comparison.json"))
