import json

import pytest
from sqlalchemy import select

from annotation import scheme
from annotation.accounts import people
from annotation.books import catalogue
from annotation.consensus import final
from annotation.errors import NotFoundError
from annotation.labelling import review, screen
from annotation.projects.deleting import delete_project
from annotation.projects.directory import create_project, enter, find_project, list_projects, rename_project
from annotation.projects.labels import StoredLabels, validate_labels
from annotation.store import schema
from imagine import Book
from imagine.books.samples import sample_books
from imagine.errors import InputError
from imagine.taxonomies.reading import load_taxonomy, parse_taxonomy
from tests.support.team import add_books, add_person, answer, hand_in, held, label_all, labelled_rows, open_round, rows


def test_projects_share_accounts_and_nothing_else(project):
    other = create_project(project.store, "Other")
    add_books(project, 2), add_books(other, 3)
    ann = add_person(project, "Ann", "reviewer")[0]
    assert enter(project.store, ann, "other")[1].role == enter(project.store, ann, "no such")[1].role == ""
    assert people.invite(other, "Ann", "annotator") is None
    assert [enter(project.store, ann, name)[1].role for name in (None, "OTHER")] == ["reviewer", "annotator"]
    assert (held(project, ann), held(other, ann)) == ([1, 2], [3, 4, 5])
    assert "not given" in str(screen.sync(project, ann.id, [answer(3, "teen")])["refused"])
    with pytest.raises(NotFoundError):
        review.rule(project, ann, review.Ruling(book=3, category="fiction", genres=["teen"]))
    label_all(other, ann, lambda book: answer(book, "teen"))
    with project.store.read() as db:
        assert [catalogue.progress(db, each)["answers"] for each in (project, other)] == [0, 3]
        assert [row.id for row in catalogue.browse(db, other, catalogue.Filter("book 1"))[0]] == [3]
    assert scheme.set_guidelines(other, "Ours.") == 2


def test_another_project_cannot_claim_an_invited_account(project):
    people.invite(project, "Future admin", "admin")
    assert people.invite(create_project(project.store, "Other"), "Future admin", "annotator") is None


def test_the_commands(cli, tmp_path):
    (tmp_path / "shelves.csv").write_text('name,parent,mark\nCrime,,C\n"Cosy ""é""",Crime,C1\nFood,,F\n')
    cli("projects", "create", "Shop", "--taxonomy", tmp_path / "shelves.csv")
    assert "already" in cli("projects", "create", "shop", code=1).output
    cli("books", "samples", "--project", "shop")
    assert [(p["name"], p["books"]) for p in json.loads(cli("projects", "list", "--json").stdout)] == [
        ("main", 0),
        ("Shop", 24),
    ]
    assert "no project 'x'" in cli("books", "samples", "--project", "x", code=1).output
    assert parse_taxonomy(scheme.taxonomy_text(tmp_path / "shelves.csv")) == load_taxonomy(tmp_path / "shelves.csv")


def test_a_bad_taxonomy_makes_no_project(project):
    with pytest.raises(InputError):
        create_project(project.store, "Other", "name = 1")
    with pytest.raises(NotFoundError):
        find_project(project.store, "Other")


def test_a_label_implies_its_ancestors_however_it_is_written(taxonomy):
    expected = StoredLabels("fiction", "romance|romance\tcontemporary-romance")
    for genres in (["romance\tcontemporary-romance"], ["Contemporary Romance"], ["Romance > Contemporary Romance"]):
        assert validate_labels(taxonomy, "fiction", genres) == expected


def test_answers_follow_a_node_that_gets_another_id(project):
    add_books(project, 1)
    label_all(project, ann := add_person(project, "Ann")[0], lambda book: answer(book, "travel"))
    with project.store.read() as db:
        text = scheme.current_scheme(db, project).taxonomy_text.replace('"travel"', '"places"')
    scheme.set_taxonomy(project, text, follow=lambda old: old._replace(genres=old.genres.replace("travel", "places")))
    final.refresh_for_viewing(project)
    hand_in(project, ann, answer(1, "places"))
    assert labelled_rows(project, schema.final, "genres") == [("places",)]
    assert rows(project, select(schema.label_set.c.original).join(schema.answer).order_by(schema.answer.c.id)) == [
        ("fiction|travel",),
        (None,),
    ]


def test_a_project_is_renamed_but_not_to_a_name_in_use(project):
    other = create_project(project.store, "Other")
    assert (
        rename_project(other, "OTHER").name == "OTHER" and rename_project(other, " Spring  list").name == "Spring list"
    )
    assert find_project(project.store, "spring list") == other
    for own, name in ((other, "Main"), (other, "a/b"), (other, ""), (project, "First")):
        with pytest.raises(InputError):
            rename_project(own, name)


def test_a_deleted_project_leaves_no_text_cover_or_model_and_spares_the_others(project):
    trial, (shared, own, *_) = create_project(project.store, "Trial"), sample_books()
    add_books(project, [shared]), add_books(trial, [shared, own])
    ann = add_person(trial, "Ann")[0]
    hand_in(trial, ann, answer(held(trial, ann)[0], "teen"))
    trial.models_folder.mkdir(parents=True)
    for _ in range(2):
        delete_project(trial)
    assert list_projects(project.store) == [project] and enter(project.store, ann, "Trial")[1].role == ""
    assert {title for (title,) in rows(project, select(schema.book.c.title))} == {"", shared.title}
    assert len(list(project.store.folder.glob("covers/*/*"))) == 1 and not trial.models_folder.exists()
    again = create_project(project.store, "Trial")
    assert again != trial and add_books(again, [own]).added == 1
    with pytest.raises(InputError, match="first project"):
        delete_project(project)


def test_a_deleted_project_leaves_nothing_that_people_wrote(project):
    def dump():
        tables = schema.metadata.sorted_tables
        return str([tuple(row) for table in tables for row in rows(project, select(table))]).lower()

    taxonomy = 'name = "zebu"\n[[genres]]\nid = "zebu"\nname = "Zebu"\n[[genres]]\nid = "b"\nname = "B"\n'
    trial = create_project(project.store, "Zebu", taxonomy)
    add_books(project, 1), add_books(trial, [Book(id="zebu", title="Zebu"), Book(title="B", genres=["Zebu"])])
    ann = add_person(project, "Ann", "reviewer")[0]
    hand_in(project, ann, answer(held(project, ann)[0], "teen", note="stays"))
    people.invite(trial, "Ann", "reviewer")
    scheme.set_guidelines(trial, "Zebu.")
    open_round(trial, [ann], "Zebu", 1)
    label_all(trial, ann, lambda book: answer(book, "zebu", category="", note="zebu"))
    final.refresh(trial)
    assert dump().count("zebu") > 10
    delete_project(trial)
    assert "zebu" not in dump() and labelled_rows(project, schema.answer, "note") == [("stays",)]
    assert not any(b"zebu" in path.read_bytes().lower() for path in project.store.folder.glob("labels.db*"))


def test_renaming_and_deleting_on_the_command_line(cli):
    cli("projects", "create", "Trial")
    assert "now Pilot" in cli("projects", "rename", "trial", "Pilot").stdout
    cli("projects", "delete", "Pilot", code=1)  # nobody confirms
    cli("projects", "delete", "Pilot", "--yes")
    assert [row["name"] for row in json.loads(cli("projects", "list", "--json").stdout)] == ["main"]
