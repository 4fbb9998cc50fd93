import pytest

from annotation.accounts.permissions import ROLES
from annotation.scheme import open_store
from imagine.books.samples import sample_books
from tests.support.embedded import embedded_server
from tests.support.server import Server
from tests.support.team import add_books, add_person


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """One running app, with two books, and in `secrets` a session for each role and for nobody."""
    home = tmp_path_factory.mktemp("app")
    with Server(home) as server:
        server.store = open_store(folder=home)
        add_books(server.store, sample_books()[:2])
        server.secrets = {role: add_person(server.store, role, role)[1] for role in ROLES} | {"nobody": None}
        yield server.wait_for_model()


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    store = open_store(folder=tmp_path_factory.mktemp("embedded"))
    with embedded_server(store) as server:
        server.secrets = {role: add_person(store, role, role)[1] for role in ("researcher", "admin")}
        yield server
    store.close()
