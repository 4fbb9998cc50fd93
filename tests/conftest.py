import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from annotation.projects.directory import open_project
from imagine import load_model
from imagine.environment import SHIPPED
from imagine.features.encoders import shared_cover_encoder
from imagine.taxonomies.reading import load_taxonomy
from imagine_app.cli import main
from tests.support.databases import POSTGRES, postgres_database
from tests.support.tiny import make_encoders

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def needs():
    """Skips for want of a program, except in CI, which must have them all."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGINE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("IMAGINE_DATABASE_URL", raising=False)
    return tmp_path / "home"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, needs):
    if request.param == "sqlite":
        yield ""
        return
    needs(POSTGRES, "PostgreSQL: run `.ci/postgres make test`")
    with postgres_database() as url:
        yield url


@pytest.fixture
def project(database):
    opened = open_project(url=database)
    yield opened
    opened.store.close()


@pytest.fixture
def sqlite_project():
    opened = open_project()
    yield opened
    opened.store.close()


@pytest.fixture(scope="session")
def taxonomy():
    return load_taxonomy()


@pytest.fixture(scope="session")
def model():
    return load_model(SHIPPED)


@pytest.fixture
def cli():
    def run(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def tiny_encoders(tmp_path_factory):
    return make_encoders(tmp_path_factory.mktemp("encoders"))


@pytest.fixture
def config_file(tiny_encoders, tmp_path, monkeypatch):
    """Small settings. While it is in use, the encoders' names lead to tiny ones."""
    monkeypatch.setenv("IMAGINE_ENCODERS", str(tiny_encoders))
    shared_cover_encoder.cache_clear()
    (path := tmp_path / "tiny.toml").write_text(
        "text.frozen_layers = 1\nocr.side = 64\nnetwork.hidden = 32\ngraph.epochs = 3\nphases.branch_epochs = 6\n"
    )
    yield path
    shared_cover_encoder.cache_clear()
