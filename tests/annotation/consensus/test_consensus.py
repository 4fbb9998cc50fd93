import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation import scheme
from annotation.consensus import final
from annotation.consensus.dawid_skene import decide
from annotation.consensus.votes import Votes
from annotation.labelling import review
from annotation.projects.labels import labels_of
from annotation.store import schema
from imagine import Book
from imagine.taxonomies.reading import load_taxonomy
from tests.support.server import wait_for
from tests.support.team import add_books, add_people, add_person, answer, hand_in, held, label_all, labelled_rows

TAXONOMY = load_taxonomy()
ANSWERS = st.sampled_from(TAXONOMY.category_ids).flatmap(
    lambda category: st.sets(
        st.sampled_from([genre.id for genre in TAXONOMY.genres_of(category)[-9:]]), min_size=1, max_size=6
    ).map(lambda genres: "|".join([category, *sorted(genres)]))
)


@given(st.dictionaries(st.tuples(st.integers(0, 9), st.integers(0, 2)), ANSWERS, min_size=1))
def test_final_labels_are_valid_and_keep_what_everyone_said(answers):
    votes = Votes.of(*zip(*answers, strict=True), answers.values(), TAXONOMY)
    consensus = decide(votes, 6)
    for index, item in enumerate(votes.items):
        chosen = {
            TAXONOMY.category_ids[consensus.category[index]],
            *np.array(votes.labels)[consensus.labels.toarray()[index]],
        }
        said = [set(text.split("|")) for (own, _), text in answers.items() if own == item]
        assert 1 <= len(TAXONOMY.resolve("", chosen)[1]) <= 6
        assert chosen <= set.union(*said)
        assert chosen >= set.intersection(*said) or len({"fiction" in one for one in said}) == 2
        assert 0 <= consensus.confidence[index] <= 1


@pytest.mark.parametrize("several", [False, True])
def test_two_careful_people_outweigh_three_careless_ones(several):
    rng, care = np.random.default_rng(0), np.array([0.95, 0.95, 0.15, 0.15, 0.15])
    truth = rng.integers(3, size=300)
    said = np.where(rng.random((300, 5)) < care, truth[:, None], rng.integers(3, size=(300, 5)))
    votes = Votes.of(*np.indices(said.shape).reshape(2, -1), [f"|{value}" + "|z" * several for value in said.flat])
    majority = np.mean([np.bincount(row).argmax() for row in said] == truth)
    assert np.mean(decide(votes).labels.toarray()[:, :3].argmax(1) == truth) > max(majority + 0.05, 0.93)


def deep_answers(category):
    nodes = [index for index, node in enumerate(TAXONOMY.tree.nodes) if node.ids[0] == category and node.level]
    few = [index for index in nodes if TAXONOMY.tree.nodes[index].ids[1] in {"fantasy", "history", "teen"}]
    return st.sets(st.sampled_from(few), min_size=1, max_size=3).map(
        lambda own: "|".join(labels_of(TAXONOMY.tree, own))
    )


@given(
    st.dictionaries(
        st.tuples(st.integers(0, 5), st.integers(0, 2)),
        st.sampled_from(TAXONOMY.category_ids).flatmap(deep_answers),
        min_size=1,
    ),
    st.sampled_from([1, 6]),
)
def test_a_final_sub_genre_has_its_parent_and_the_genres_do_not_depend_on_it(answers, most):
    votes = Votes.of(*zip(*answers, strict=True), answers.values(), TAXONOMY)
    labels, genres = decide(votes, most).labels.toarray(), decide(votes.down_to(1), most).labels.toarray()
    assert (labels[:, : genres.shape[1]].sum(1) == genres.sum(1)).all()
    for index, item in enumerate(votes.items):
        chosen = {votes.labels[column] for column in np.flatnonzero(labels[index])}
        said = [set(text.split("|")) for (own, _), text in answers.items() if own == item]
        assert {key.split("\t")[0] for key in chosen} <= chosen <= set.union(*said)
        if most == 6 and len({"fiction" in one for one in said}) == 1:
            assert chosen >= set.intersection(*said) - set(TAXONOMY.category_ids)


@pytest.mark.parametrize(
    ("given_by_each", "expected"),
    [
        (["Epic Fantasy", "Epic Fantasy", "Urban Fantasy"], "fantasy|fantasy\tepic-fantasy"),
        (["Epic Fantasy", "Urban Fantasy"], "fantasy"),
        (["Epic Fantasy", "fantasy", "fantasy"], "fantasy"),
        (["Epic Fantasy", "Epic Fantasy", "teen"], "fantasy|fantasy\tepic-fantasy"),
        (["Epic Fantasy", "teen", "teen"], "teen"),
    ],
)
def test_consensus_goes_as_deep_as_most_people_do(sqlite_project, given_by_each, expected):
    add_books(sqlite_project, 1)
    for person, node in zip(add_people(sqlite_project, len(given_by_each)), given_by_each, strict=True):
        hand_in(sqlite_project, person, answer(*held(sqlite_project, person), node))
    final.refresh(sqlite_project)
    [found] = labelled_rows(sqlite_project, schema.final)
    assert found.genres == expected and found.review_rank is not None


def test_imported_labels_give_way_to_answers_and_those_to_a_ruling(project):
    def labels():
        final.refresh(project)
        return labelled_rows(project, schema.final, "genres", "source", "bad_cover")

    add_books(project, [Book(title="Emma", category="fiction", genres=["History"])])
    assert labels() == [("history", "imported", False)]
    [person] = add_people(project, 1)
    hand_in(project, person, answer(*held(project, person), "romance", bad_cover=True))
    assert labels() == [("romance", "consensus", True)]
    hand_in(project, person, answer(1, kind="skip"))
    assert labels() == [("history", "imported", False)]
    review.rule(
        project, add_person(project, "Rev", "reviewer")[0], review.Ruling(book=1, category="fiction", genres=["humor"])
    )
    hand_in(project, person, answer(1, "teen"))
    assert labels() == [("humor", "ruling", False)]


def test_final_labels_follow_a_taxonomy_edit(project):
    add_books(project, 1)
    label_all(project, *add_people(project, 1), lambda book: answer(book, "arts", "food", "teen"))
    with project.store.read() as db:
        source = scheme.current_scheme(db, project).taxonomy_text
    for most in (1, 3):
        scheme.set_taxonomy(project, source.replace("max_genres = 6", f"max_genres = {most}"))
        final.refresh(project)
        assert len(labelled_rows(project, schema.final)[0].genres.split("|")) == most


def test_a_page_does_not_wait_for_a_slow_consensus(sqlite_project, monkeypatch):
    add_books(sqlite_project, [Book(title="Emma", category="fiction", genres=["romance"])])
    monkeypatch.setattr(final, "_MAX_WAIT_SECONDS", 0.05)
    with sqlite_project.store.write():  # holds the refresh up
        final.refresh_for_viewing(sqlite_project)
        assert labelled_rows(sqlite_project, schema.final, "genres") == []
    assert wait_for(lambda: labelled_rows(sqlite_project, schema.final, "genres")) == [("romance",)]
