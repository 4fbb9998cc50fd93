from types import SimpleNamespace

import pytest

from annotation.accounts.permissions import Permission
from annotation.errors import NotFoundError
from imagine_app.budgets import Client
from imagine_app.services import Services
from imagine_app.ui.inspections import MAX_IN_GROUP, MAX_OWN, Inspections, Opened


def opened():
    return Opened("none", SimpleNamespace(books=[]), Permission.VISIT)


def test_visitors_close_only_visitors_evaluations_and_their_own_first(sqlite_project):
    inspections = Inspections(Services(sqlite_project.store))
    members, neighbours = (inspections.keep(client, opened()) for client in (Client(1, True), Client("neighbour")))
    own = [inspections.keep(Client("visitor"), opened()) for _ in range(MAX_IN_GROUP * 2)]
    assert all(inspections.get(key, None) for key in (members, neighbours, *own[-MAX_OWN:]))
    with pytest.raises(NotFoundError):
        inspections.get(own[-MAX_OWN - 1], None)
    for number in range(MAX_IN_GROUP):
        inspections.keep(Client(f"visitor {number}"), opened())
    assert inspections.get(members, None)
    with pytest.raises(NotFoundError):
        inspections.get(neighbours, None)
