"""Loading a model: its failures are reported, and it holds up neither live predictions nor jobs."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from annotation.jobs import runner
from imagine.errors import ModelError
from imagine.model import registry
from imagine.model.manifest import MANIFEST, read_manifest, write_manifest
from imagine_app import loaded_models, services
from imagine_app.loaded_models import LoadedModels
from tests.support.server import wait_for


@pytest.mark.parametrize(
    "error", [RuntimeError("CUDA out of memory"), OSError(28, "No space left on device"), MemoryError()]
)
def test_any_failure_is_reported_with_its_cause_until_a_load_succeeds(embedded, monkeypatch, error):
    def fail(_):
        raise error

    monkeypatch.setattr(embedded.services, "models", LoadedModels())
    with monkeypatch.context() as failing:
        failing.setattr(loaded_models, "load_for_text", fail)
        for response in (
            embedded.client().post("/api/predict", data={"title": "Emma"}),
            embedded.client().get("/api/health"),
        ):
            assert response.status_code == 503 and f"{type(error).__name__}: {error}" in response.json()["error"]
    monkeypatch.setattr(loaded_models, "load_for_text", read_manifest)
    with monkeypatch.context() as failing:
        failing.setattr(loaded_models, "load_for_covers", fail)
        with pytest.raises(ModelError, match=type(error).__name__):
            embedded.services.models.warm_up()
        assert embedded.health() == 503
    monkeypatch.setattr(loaded_models, "load_for_covers", lambda _: None)
    embedded.services.models.warm_up()
    assert embedded.health() == 200


def test_jobs_start_while_the_model_fails_to_load(sqlite_project, monkeypatch):
    checks = []

    def check_twice(project):
        checks.append(project)
        if len(checks) == 1:
            raise RuntimeError("The first check fails too.")

    monkeypatch.setattr(loaded_models, "load_for_text", lambda _: 1 / 0)
    monkeypatch.setattr(runner, "start_what_is_due", check_twice)
    monkeypatch.setattr(services, "_FIRST_PAGE_SECONDS", 0)
    monkeypatch.setattr(services, "_REPEAT_SECONDS", 0.01)
    with services.Services(sqlite_project.store).running() as started:
        wait_for(lambda: len(checks) > 1 and "ZeroDivisionError" in started.models.problem)


def test_loading_other_versions_neither_blocks_nor_drops_the_live_one(pytestconfig, tmp_path, monkeypatch):
    folder = shutil.copytree(pytestconfig.rootpath / "tests" / "fixtures" / "bundle-format-2", tmp_path / "other")
    for version in ("a", "b"):
        shutil.copytree(folder, copy := registry.models_folder() / version)
        write_manifest(copy, json.loads((copy / MANIFEST).read_bytes()) | {"version": version})
    loads, release, models = [], threading.Event(), LoadedModels()

    def load(folder):
        loads.append(folder.name)
        assert folder == registry.SHIPPED or release.wait(60)
        return read_manifest(folder)

    monkeypatch.setattr(loaded_models, "load_for_text", load)
    live = models.get()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(models.get, "a")
        wait_for(lambda: "a" in loads)
        assert models.get() is live
        release.set()
        assert other.result().version == "a"
    assert models.get("b").version == "b" and models.get() is live and loads == ["weights", "a", "b"]
    with pytest.raises(ModelError, match="no model"):
        models.get("c")
    assert models.problem == "The model is loading."
