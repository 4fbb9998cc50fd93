import json
import random
from contextlib import suppress

import pytest

from annotation import scheme
from annotation.agreement.study import Study
from annotation.consensus import final
from annotation.errors import ConflictError
from annotation.exchange.exporting import export
from annotation.jobs.snapshot import Snapshot
from annotation.labelling import review, screen
from annotation.projects.labels import StoredLabels, labels_of, names_by_key
from annotation.projects.node_mappings import choose_labels, chosen_labels
from annotation.projects.taxonomy_edits import Edit, add_included_subgenres, edit_taxonomy, node_usage
from annotation.store import schema
from imagine import Book
from imagine.errors import InputError
from imagine.taxonomies.taxonomy import Labels
from tests.support.team import add_books, add_people, add_person, answer, hand_in, held, label_all, labelled_rows

TREE = """id,name,parent
a,Arts,
b,Biology,
c,Cooking,
ab,Baroque,a
ag,General,a
abm,"Music, sacred",ab
abmo,Organ,abm
bg,General,b
bb,Birds,b
"""


@pytest.fixture
def deep(project, tmp_path):
    (tmp_path / "tree.csv").write_text(TREE)
    scheme.set_taxonomy(project, scheme.taxonomy_text(tmp_path / "tree.csv"))
    return project


def taxonomy_of(project):
    with project.store.read() as db:
        return scheme.current_taxonomy(db, project)


def label(project, *by_book):
    add_books(project, len(by_book))
    [person] = add_people(project, 1)
    label_all(project, person, lambda book: answer(book, *by_book[book - 1], category=""))
    return person


def finals(project):
    final.refresh(project)
    return [row.genres.replace("\t", ">") for row in labelled_rows(project, schema.final)]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"action": "rename", "node": "abm", "name": "Hymns"}, ["a|a>ab|a>ab>abm|a>ab>abm>abmo", "a|a>ag|c"]),
        ({"action": "move", "node": "abm", "target": "Birds"}, ["b|b>bb|b>bb>abm|b>bb>abm>abmo", "a|a>ag|c"]),
        ({"action": "move", "node": "abm"}, ["abm|abm>abmo", "a|a>ag|c"]),
        ({"action": "move", "node": "c", "target": "a"}, ["a|a>ab|a>ab>abm|a>ab>abm>abmo", "a|a>ag|a>c"]),
        ({"action": "merge", "node": "Arts", "target": "b"}, ["b|b>ab|b>ab>abm|b>ab>abm>abmo", "b|b>bg|c"]),
        ({"action": "merge", "node": "abm", "target": "ab"}, ["a|a>ab|a>ab>abmo", "a|a>ag|c"]),
        ({"action": "merge", "node": "c", "target": "Arts > General"}, ["a|a>ab|a>ab>abm|a>ab>abm>abmo", "a|a>ag"]),
        ({"action": "retire", "node": "abm"}, ["a|a>ab", "a|a>ag|c"]),
        ({"action": "retire", "node": "a"}, ["", "c"]),
    ],
)
def test_answers_follow_an_edit(deep, edit, expected):
    person = label(deep, ["Organ"], ["a\tag", "c"])
    assert edit_taxonomy(deep, Edit(**edit), replaces=2) == 3
    assert finals(deep) == expected
    own = [
        card["answer"]["genres"]
        for card in sorted(screen.my_labels(deep, person.id)["cards"], key=lambda card: card["id"])
    ]
    assert ["|".join(keys).replace("\t", ">") for keys in own] == expected
    with pytest.raises(ConflictError, match="version 3"):
        edit_taxonomy(deep, Edit(**edit), replaces=2)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"action": "move", "node": "ab", "target": "abmo"}, "into itself"),
        ({"action": "merge", "node": "ab", "target": "ab"}, "into itself"),
        ({"action": "merge", "node": "ab"}, "to merge into"),
        ({"action": "move", "node": "ag", "target": "b"}, "Merge the two"),
        ({"action": "move", "node": "ag", "target": "a"}, "there already"),
        ({"action": "rename", "node": "ag", "name": "baroque"}, "already"),
        ({"action": "add", "name": "a|b"}, "cannot have"),
        ({"action": "add", "name": " "}, "empty"),
        ({"action": "retire", "node": "General"}, "may mean"),
        ({"action": "retire", "node": "Gone"}, "not in the taxonomy"),
        ({"action": "retire"}, "Name the node"),
    ],
)
def test_a_bad_edit_is_refused(sqlite_project, tmp_path, edit, reason):
    (tmp_path / "tree.csv").write_text(TREE)
    scheme.set_taxonomy(sqlite_project, scheme.taxonomy_text(tmp_path / "tree.csv"))
    with pytest.raises(InputError, match=reason):
        edit_taxonomy(sqlite_project, Edit(**edit))


def test_the_shipped_labels_chosen_for_a_node_go_with_it(deep):
    for node in (("", "a", "ab", "abm"), ("", "c")):
        choose_labels(deep, node, [("fiction", "arts")])
    edit_taxonomy(deep, Edit(action="move", node="ab", target="b"))
    edit_taxonomy(deep, Edit(action="merge", node="c", target="b"))
    with deep.store.read() as db:
        assert chosen_labels(db, deep) == ((("", "b", "ab", "abm"), (("fiction", "arts"),)),)


def test_a_merge_that_would_lose_the_labels_of_a_category_is_refused(project):
    add_books(project, [Book(title="Rome", category="fiction", genres=["meta"])])
    for node, reason in (("meta", "in a category that the new place is not for"), ("history", "is only for fiction")):
        with pytest.raises(InputError, match=reason):
            edit_taxonomy(project, Edit(action="merge", node=node, target="biography"))
    assert finals(project) == ["meta"] and node_usage(project)["meta"] == 1


def test_books_whose_only_genre_is_retired_go_to_review(deep, tmp_path):
    person, (reviewer, _) = label(deep, ["c"], ["a"]), add_person(deep, "Rev", "reviewer")
    review.rule(deep, reviewer, review.Ruling(book=2, genres=["c"]))
    edit_taxonomy(deep, Edit(action="retire", node="c"))
    assert review.next_case(deep, reviewer, "disputed")["waiting"]["disputed"] == 2
    assert Study(deep).report["answers"] == 1 and Snapshot.take(deep).entries == []
    export(deep, "answers", out := tmp_path / "answers.jsonl", covers=False)
    assert [json.loads(line)["kind"] for line in out.read_text().splitlines()] == ["refer", "label"]
    review.rule(deep, reviewer, review.Ruling(book=2, genres=["b"]))
    hand_in(deep, person, answer(1, "bb", category=""))
    assert finals(deep) == ["b|b>bb", "b"] and review.next_case(deep, reviewer, "disputed")["case"] is None


def test_after_any_edits_all_labels_are_in_the_tree_and_reach_training_whole(deep):
    rng = random.Random(0)
    keys = list(names_by_key(taxonomy_of(deep).tree))
    label(deep, *(rng.sample(keys, 2) for _ in range(10)))
    for step in range(25):
        keys = list(names_by_key(taxonomy_of(deep).tree))
        action = rng.choice(["add", "add", "move", "move", "move", "merge", "retire"])
        with suppress(InputError):
            edit_taxonomy(
                deep, Edit(action=action, node=rng.choice(keys), target=rng.choice([*keys, ""]), name=f"New {step % 3}")
            )
        snapshot = Snapshot.take(deep)
        learned = [
            labels_of(snapshot.taxonomy.tree, row.nonzero()[0])
            for row in Labels.of(snapshot.books, snapshot.taxonomy).true
        ]
        assert learned == [
            StoredLabels("", genres) for (genres,) in labelled_rows(deep, schema.answer, "genres") if genres
        ]
    with deep.store.read() as db:
        assert scheme.current_scheme(db, deep).taxonomy_id > 15


def test_an_admin_adds_the_third_level(project, taxonomy):
    scheme.set_taxonomy(project, scheme.taxonomy_toml(taxonomy.model_copy(update={"subgenres": ()})))
    add_books(project, 2)
    [person] = add_people(project, 1)
    held(project, person)
    assert screen.sync(project, person.id, [answer(1, "fantasy"), answer(2, "Epic Fantasy")])["refused"]
    add_included_subgenres(project)
    assert set(taxonomy_of(project).tree.index) == set(taxonomy.tree.index)
    hand_in(project, person, answer(2, "Epic Fantasy"))
    assert [book.subgenres for book in Snapshot.take(project).books] == [None, ("Epic Fantasy",)]
    with pytest.raises(InputError, match="already"):
        add_included_subgenres(project)
