from types import SimpleNamespace

import pytest

from annotation.accounts.permissions import Permission
from annotation.errors import NotFoundError
from annotation.projects.directory import create_project
from imagine_app.budgets import Client
from imagine_app.services import Services
from imagine_app.ui.inspections import MAX_IN_GROUP, MAX_OWN, Inspections, Opened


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
