"""A project with its own scheme, on the shipped weights."""

import json
from dataclasses import replace

import pytest

from annotation.errors import ConflictError, NotFoundError
from annotation.jobs import candidate, runner, scoring
from annotation.projects.directory import create_project
from annotation.projects.node_mappings import OwnScheme, choose_labels
from annotation.projects.settings import get_value, read_settings
from annotation.scheme import taxonomy_toml
from annotation.store import schema
from imagine.model import registry
from imagine.taxonomies.reading import taxonomy_of_names
from tests.support.corpus import made_up_books
from tests.support.team import add_books, labelled_rows

SCHEME = taxonomy_of_names("Red; Blue; Cooking")


def own_project(store):
    return create_project(store, "shop", taxonomy_toml(SCHEME))


def test_it_has_suggestions_with_no_labels_and_an_admin_corrects_the_mapping(project):
    shop, books = own_project(project.store), made_up_books(6)
    add_books(shop, [replace(book, category="", genres=()) for book in books])
    crime, food = (next(n for n, book in enumerate(books, 1) if genre in book.genres) for genre in ("mystery", "food"))
    seen = OwnScheme(SCHEME).identity
    for _ in range(2):
        choose_labels(shop, ("", "Blue"), [("fiction", "mystery")], seen)
    with pytest.raises(ConflictError):
        choose_labels(shop, ("", "Blue"), [], seen)
    with pytest.raises(NotFoundError):
        choose_labels(shop, ("", "Green"), [])
    scoring.suggest(shop)
    [by_mapping], [by_name] = (labelled_rows(shop, schema.suggestion, book_id=n) for n in (crime, food))
    assert ("Blue" in by_mapping.genres, "Cooking" in by_name.genres, by_name.estimated) == (True, True, True)
    with shop.store.read() as db:
        assert read_settings(db, shop).needs_suggestions and not read_settings(db, project).needs_suggestions
        _, blue, cooking = get_value(db, shop, runner.NODE_REPORT)
    assert blue["labels"] == ["fiction\tmystery"] and cooking["examples"] == 0 < cooking["expected"]


def test_retraining_goes_live_when_it_is_better_and_versions_share_their_files(sqlite_project, cli):
    shop, books = own_project(sqlite_project.store), made_up_books(200)
    add_books(shop, [replace(b, category="", genres=["Red" if "mystery" in b.genres else "Blue"]) for b in books])
    first = candidate.retrain(shop)
    curve = first["curve"]
    assert first["better"] and curve[0]["books"] == 0 and curve[-1]["micro_f1"] > curve[0]["micro_f1"] + 20
    registry.make_live(first["version"], shop.models_folder)
    answer = json.loads(cli("predict", "--project", "shop", "--blurb", books[0].blurb, "--json").stdout)
    assert (answer["genres"], answer["model"]) == (["Red"], first["version"]) and "estimated" not in answer
    choose_labels(shop, ("", "Cooking"), [])
    second = candidate.retrain(shop)
    files = [shop.models_folder / result["version"] / "heads.safetensors" for result in (first, second)]
    assert not second["better"] and files[0] != files[1] and files[0].samefile(files[1])
    assert registry.live_folder() == registry.SHIPPED
