"""Own schemes, on the shipped weights. The books and shelves are model-written."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from imagine import Book, load_model
from imagine.books.samples import example_books
from imagine.config import SchemeConfig
from imagine.errors import InputError
from imagine.own_scheme import examples, training
from imagine.own_scheme.bundle import model_for_taxonomy, write_scheme_model
from imagine.own_scheme.mapping import stated_labels
from imagine.own_scheme.signals import Signals
from imagine.own_scheme.training import train_on_books
from imagine.taxonomies.reading import load_taxonomy, taxonomy_of_names
from tests.support.corpus import made_up_books
from tests.support.tiny import table

SPACE, CRIME, COOKING, ROMANCE, *_ = example_books()
SHELVES = "Science fiction\nCrime\nCooking\nLove stories\nGardening"
GARDEN = Book(title="Roses and borders", blurb="How to plant, prune and feed a small garden through the year.")


def main_subjects(model, books):
    return [answer["subjects"][0]["path"][-1] for answer in model.predict(books)]


def by_colour(count, seed=0):
    """On shelves whose names say nothing of their books."""
    books, colours = made_up_books(count, seed), {"mystery": "Red", "food": "Blue"}
    return [
        replace(book, title="", category="", genres=[next((colours[g] for g in book.genres if g in colours), "Yellow")])
        for book in books
    ]


@pytest.fixture(scope="module")
def shelves(model):
    return model_for_taxonomy(taxonomy_of_names(SHELVES), model, keep=False)


@pytest.fixture(scope="module")
def colours(model):
    return model_for_taxonomy(taxonomy_of_names("Red; Blue; Yellow; Gardening"), model, keep=False)


def test_with_no_books_the_names_decide_and_the_answer_says_that_it_estimates(shelves):
    assert main_subjects(shelves, [SPACE, CRIME, COOKING, ROMANCE, GARDEN]) == SHELVES.split("\n")
    by_cover = shelves.predict_one(Book(cover=COOKING.cover))
    assert (by_cover["genres"][0], by_cover["branch"], by_cover["estimated"]) == ("Cooking", "visual", True)
    assert sum(by_cover["scores"].values()) == pytest.approx(1, abs=0.01)


def test_a_cover_without_lettering_and_a_bare_title_are_compared_with_the_names(model):
    scheme = model_for_taxonomy(taxonomy_of_names("Red; Blue; Green; Cooking; Sailing"), model, keep=False)
    nodes = scheme.zero_shot.descriptions
    covers = model.encoders.cover.encode([Image.new("RGB", (160, 224), colour) for colour in ("red", "blue", "green")])
    assert (covers @ nodes.captions[:3].T).argmax(1).tolist() == [0, 1, 2]
    titles = ["Soups and Stews", "Knots for the Yachtsman", COOKING.blurb * 3]
    vectors = scheme.encode([Book(title=title) for title in titles]).text[:, -768:]
    assert ((vectors[:2] - nodes.typical_caption) @ nodes.captions.T).argmax(1).tolist() == [3, 4]
    assert not vectors[2].any()


def test_a_title_with_a_cover_gets_the_same_answer_in_a_table_and_on_the_page(shelves):
    book = Book(title="The Long Road", cover=CRIME.cover)
    in_table, shown = shelves.predict([GARDEN, book])[1], shelves.score_one(book).predictions()[0]
    assert "cover_skipped" not in in_table and in_table["scores"] == pytest.approx(shown["scores"], abs=0.001)


def test_a_large_scheme_does_without_captions(model, monkeypatch):
    monkeypatch.setattr("imagine.own_scheme.model._MOST_CAPTIONED_NODES", 3)
    large = model_for_taxonomy(taxonomy_of_names(SHELVES), model, keep=False)
    assert not large.encode([Book(title="Soups")]).text[:, -768:].any()
    assert main_subjects(large, [CRIME, COOKING]) == ["Crime", "Cooking"]


def test_a_tree_in_a_table_with_thema_codes_and_qualifiers(tmp_path, cli, taxonomy):
    rows = ["F,Fiction,", "FB,General fiction,F", "FM,Fantasy,F", "FF,Crime fiction,F", "NH,History,", "WB,Cookery,"]
    rows += ["YF,Children's fiction,", "1,Place qualifiers,", "1Z,Detectives and murder mysteries,1"]
    (file := tmp_path / "scheme.csv").write_text("\n".join(["id,name,parent", *rows]))
    result = cli("predict", "--taxonomy", file, "--blurb", CRIME.blurb, "--json")
    answer = json.loads(result.stdout)
    assert "2 of the scheme's nodes are Thema qualifiers" in result.stderr
    assert answer["subjects"][0]["path"] == ["Fiction", "Crime fiction"] and answer["subjects"][0]["codes"] == {
        "thema": "FF"
    }
    assert not any(subject["path"][0] == "Place qualifiers" for subject in answer["subjects"])
    own = load_taxonomy(file)
    by_code = stated_labels(own, taxonomy, ())[own.tree.find("WB")[0]]
    assert ("non-fiction", "food") in [taxonomy.tree.nodes[node].ids for node in by_code]


def test_a_person_can_say_which_shipped_labels_stand_for_a_node(colours):
    chosen = ((("", "Blue"), (("non-fiction", "food"),)), (("", "Red"), (("fiction", "mystery"),)))
    corrected = model_for_taxonomy(colours.taxonomy, colours, chosen, keep=False)
    assert main_subjects(corrected, [CRIME, COOKING]) == ["Red", "Blue"] and corrected.version != colours.version


def test_a_few_books_teach_it_and_a_node_without_any_still_works(colours, tmp_path):
    trained, unseen = train_on_books(colours, by_colour(18)), by_colour(12, seed=1)
    assert main_subjects(trained, [*unseen, GARDEN]) == [*(book.genres[0] for book in unseen), "Gardening"]
    write_scheme_model(trained, tmp_path / "saved")
    [before], [after] = trained.predict(unseen[:1]), load_model(tmp_path / "saved").predict(unseen[:1])
    assert after["scores"] == pytest.approx(before["scores"], abs=0.01) and after["estimated"]
    edited = model_for_taxonomy(taxonomy_of_names("Poetry; Yellow; Blue; Red"), trained, keep=False)
    assert main_subjects(edited, unseen) == [book.genres[0] for book in unseen]


def test_one_example_does_not_make_it_worse(shelves):
    trained = train_on_books(shelves, [replace(made_up_books(1)[0], category="", genres=["Crime"])])
    assert main_subjects(trained, [SPACE, CRIME, COOKING, ROMANCE, GARDEN]) == SHELVES.split("\n")


def test_train_quick_needs_no_validation_table_and_enough_books_calibrate_it(tmp_path, cli):
    (scheme := tmp_path / "scheme.csv").write_text("name\nRed\nBlue\nYellow\n")
    cli("train", table(tmp_path / "few.csv", by_colour(60)), "--taxonomy", scheme, "--quick", "--out", tmp_path / "m")
    figures = json.loads(
        cli("evaluate", table(tmp_path / "test.csv", by_colour(12, 1)), "--model", tmp_path / "m", "--json").stdout
    )
    answer = load_model(tmp_path / "m").predict_one(by_colour(1, 2)[0])
    assert figures["micro_f1"] > 90 and "estimated" not in answer and answer["confidence"] > 0.8
    assert (
        "--taxonomy without --model"
        in cli("predict", "--title", "x", "--taxonomy", scheme, "--model", tmp_path / "m", code=2).stderr
    )


def test_fine_tuning_is_the_last_step_and_is_saved(colours, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "MIN_BOOKS_TO_FINE_TUNE", 20)
    trained, unseen = train_on_books(colours, by_colour(24), fine_tune=True), by_colour(6, seed=1)
    write_scheme_model(trained, tmp_path / "saved")
    loaded = load_model(tmp_path / "saved")
    own, shipped = loaded.learned.fine_tuned.encoder.tuned_weights, colours.base.encoders.tuned_weights
    assert own.keys() == shipped.keys() and not all(torch.allclose(own[k], shipped[k], atol=1e-5) for k in own)
    assert main_subjects(loaded, unseen) == [book.genres[0] for book in unseen]


@pytest.mark.parametrize("block", [100, 6])
def test_the_left_out_corrections_do_not_depend_on_a_books_own_labels(block, monkeypatch):
    monkeypatch.setattr(examples, "BLOCK", block)
    torch.manual_seed(0)
    texts = np.array([book.text for book in made_up_books(12)], object)
    books = Signals(texts, texts, torch.rand(12, 4), *torch.randn(5, 12, 3))
    errors, arguments = torch.randn(12, 2), (torch.rand(4), SchemeConfig())
    _, before = examples.fit_examples(books, torch.arange(2), errors, *arguments)
    errors[0] += 5
    _, after = examples.fit_examples(books, torch.arange(2), errors, *arguments)
    assert torch.allclose(before[0], after[0], atol=1e-3) and not torch.allclose(before[1:], after[1:], atol=0.05)


def test_a_typed_list_of_shelves():
    listed = taxonomy_of_names(" - Crime\r\n\r\n• Local history: our town; its people\nC++\n")
    assert [(genre.name, genre.definition) for genre in listed.genres] == [
        ("Crime", ""),
        ("Local history", "our town; its people"),
        ("C++", ""),
    ]
    for text, problem in (("Crime", "from 2 to 200"), ("Crime\n\nWar\ncrime", "line 4: 'crime' is repeated")):
        with pytest.raises(InputError, match=problem):
            taxonomy_of_names(text)
