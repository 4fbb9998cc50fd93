from types import SimpleNamespace

import pytest

from annotation.accounts.permissions import Permission
from annotation.errors import NotFoundError
from annotation.projects.directory import create_project
from annotation.scheme import taxonomy_toml
from imagine import Book
from imagine.errors import ModelError
from imagine.taxonomies.reading import taxonomy_of_names
from imagine_app.budgets import Client
from imagine_app.services import Services
from imagine_app.ui.inspections import MAX_IN_GROUP, MAX_OWN, Inspections, Opened
from tests.support.team import add_books, add_person


def opened(project):
    return Opened("none", SimpleNamespace(books=[]), Permission.VISIT, project)


def test_visitors_close_only_visitors_evaluations_and_their_own_first(sqlite_project):
    inspections = Inspections(Services((project := sqlite_project).store))
    members, neighbours = (
        inspections.keep(client, opened(project)) for client in (Client(1, True), Client("neighbour"))
    )
    own = [inspections.keep(Client("visitor"), opened(project)) for _ in range(MAX_IN_GROUP * 2)]
    assert all(inspections.get(key, project, None) for key in (members, neighbours, *own[-MAX_OWN:]))
    with pytest.raises(NotFoundError):
        inspections.get(own[-MAX_OWN - 1], project, None)
    for number in range(MAX_IN_GROUP):
        inspections.keep(Client(f"visitor {number}"), opened(project))
    assert inspections.get(members, project, None)
    with pytest.raises(NotFoundError):
        inspections.get(neighbours, project, None)
    with pytest.raises(NotFoundError):
        inspections.get(members, create_project(project.store, "other"), None)


def test_an_untrained_own_scheme_is_inspected_and_found_again_by_its_version(sqlite_project):
    shop = create_project(sqlite_project.store, "shop", taxonomy_toml(taxonomy_of_names("Crime; Cooking")))
    add_books(shop, [Book(title="Soups and stews", genres=["Cooking"]), Book(title="The killer", genres=["Crime"])])
    services, admin = Services(shop.store), add_person(shop, "Ada", "admin")[0]
    inspection = Inspections(services).of_store(shop, admin, None, held_out_only=False).inspection
    assert inspection.f1.tolist() == [1, 1]
    assert services.model(inspection.output.version, shop) is services.model(None, shop)
    with pytest.raises(ModelError, match="no model"):
        services.model(inspection.output.version, sqlite_project)
