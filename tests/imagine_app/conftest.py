import pytest

from annotation.accounts.permissions import ROLES
from annotation.projects.directory import create_project, open_project
from imagine.books.samples import sample_books
from tests.support.embedded import embedded_server
from tests.support.server import Server
from tests.support.team import add_books, add_person


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """One running app, with two books. `secrets` has a session for each role, for nobody, and for another project's admin."""
    home = tmp_path_factory.mktemp("app")
    with Server(home) as server:
        server.project = open_project(folder=home)
        add_books(server.project, sample_books()[:2])
        server.secrets = {role: add_person(server.project, role, role)[1] for role in ROLES} | {"nobody": None}
        server.secrets["outsider"] = add_person(create_project(server.project.store, "other"), "outsider", "admin")[1]
        yield server.wait_for_model()


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    project = open_project(folder=tmp_path_factory.mktemp("embedded"))
    with embedded_server(project.store) as server:
        server.secrets = {role: add_person(project, role, role)[1] for role in ("researcher", "admin")}
        yield server
    project.store.close()
