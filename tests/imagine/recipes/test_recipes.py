"""Every recipe, on tiny encoders of its architecture."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from imagine import Book, load_model
from imagine.config import OcrConfig, read_config_changes
from imagine.features.encoders import shared_ocr
from imagine.recipes.catalogue import recipe_config, recipe_configs, recipes
from imagine.recipes.dcca import cca_loss
from imagine.recipes.fusions import Fuse
from imagine.recipes.input_layers import Tokens
from imagine.recipes.results import RECORDED, known_results, markdown
from imagine.recipes.training import train_recipe
from imagine.recipes.typography import find_words
from imagine.training.corpus import Split
from tests.support.tiny import corpus, table


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """The recipes share their cached features, as they do in use."""
    return tmp_path_factory.mktemp("recipes")


@pytest.mark.parametrize("name", recipes())
def test_a_recipe_trains_saves_loads_and_predicts(name, config_file, shared_home, taxonomy, tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGINE_HOME", str(shared_home))
    own = recipe_config(name)
    small = {"text": {"frozen_layers": min(own.text.frozen_layers, 1)}, "cover": {"width": 80, "height": 96}}
    small |= {"ocr": {"side": 224}, "network": {"text_noise": 0.2}, "tuning": {"epochs": min(own.tuning.epochs, 1)}}
    if own.baseline and name != "tfidf":
        small["baseline"] = {"width": 24, "font_steps": 3, "epochs": 12, "learning_rate": 0.01, "input_dropout": 0}
    valid = [book for book in corpus(24, 2) if book.cover]
    config = recipe_config(name, read_config_changes(config_file), small)
    manifest = train_recipe(Split(taxonomy, corpus(90, 1), valid), config, tmp_path / "out")

    model = load_model(tmp_path / "out")
    *answers, nothing = model.predict([*valid[:3], Book(id="empty")])
    assert manifest.figures["validation"]["micro_f1"] > 70
    assert sum(answer["genres"][0] in book.genres for answer, book in zip(answers, valid, strict=False)) >= 2
    assert answers[0]["model"].startswith(f"{name}-") and set(nothing) == {"id", "error"}
    assert model.predict(valid[:1])[0]["scores"] == pytest.approx(answers[0]["scores"], abs=0.02)


def test_compare_scores_recipes_on_one_split_and_trains_each_once(cli, config_file, tmp_path):
    def compare(train, *more, code=0):
        return cli("compare", train, "--valid", valid, "--test", valid, "--out", tmp_path / "out", *more, code=code)

    train, valid = (table(tmp_path / f"{n}.csv", [replace(b, cover=None) for b in corpus(n, n)]) for n in (60, 15))
    first = compare(train, "--recipe", "tfidf", "--recipe", "concat", "--recipe", "bilstm", "--seeds", 2, "--json")
    assert "concat is left out: This recipe reads cover" in first.stderr
    tfidf, bilstm = json.loads(first.stdout)
    assert (tfidf["gain"], tfidf["seeds"], bilstm["recipe"]) == (0, 2, "bilstm") and tfidf["ms_per_book"] > 0
    assert tfidf["interval"][0] <= tfidf["micro_f1"] == 100
    assert known_results(own=True)["Your last comparison"]["rows"] == [tfidf, bilstm]

    bundle = tmp_path / "out" / "tfidf" / "seed-0"
    made = (bundle / "model.json").stat().st_mtime_ns
    assert "over 2 seeds" in compare(train, "--recipe", "tfidf").stdout
    assert (bundle / "model.json").stat().st_mtime_ns == made
    assert "other training books" in compare(valid, "--recipe", "tfidf", code=1).stderr
    config_file.write_text("tfidf.words.vocabulary = 5")
    assert "other settings" in compare(train, "--recipe", "tfidf", "--config", config_file, code=1).stderr

    assert json.loads(cli("evaluate", valid, "--model", bundle, "--json").stdout)["micro_f1"] == 100
    assert "Cookbooks" in cli("predict", "--model", bundle, "--blurb", "soup oven").stdout
    assert "needs words" in cli("predict", "--model", bundle, "--author", "Author 1", code=1).stderr
    assert "has no gate" in cli("models", "add", bundle, code=1).stderr
    assert (
        "no recipe 'tf-idf'" in cli("train", train, "--valid", valid, "--out", "x", "--recipe", "tf-idf", code=1).stderr
    )


def test_settings_reach_the_recipes_that_extend_one():
    concat, dcca, tfidf = recipe_configs(["concat", "dcca", "tfidf"], {"concat": {"seed": 7}, "dcca": {"folds": 3}})
    assert [(config.seed, config.folds) for config in (concat, dcca, tfidf)] == [(7, 5), (7, 3), (0, 5)]


def test_the_docs_show_the_recorded_table_of_every_recipe(pytestconfig):
    rows = json.loads(RECORDED.read_text())["rows"]
    assert [row["recipe"] for row in rows] == list(recipes())
    assert markdown(rows) in (pytestconfig.rootpath / "docs" / "recipes.md").read_text()


@given(
    st.sampled_from(["concatenation", "addition", "self-attention", "cross-attention"]),
    st.lists(st.integers(0, 4), min_size=4, max_size=4),
)
def test_a_fusion_ignores_padding(kind, lengths):
    torch.manual_seed(0)
    fuse, books = Fuse(kind, 2, 6), [[torch.randn(n, 6) for n in lengths[start::2]] for start in (0, 1)]
    together, alone = (fuse([Tokens.of(part[:count], 6, "cpu") for part in books]) for count in (2, 1))
    assert torch.allclose(together[0], alone[0], atol=1e-5)


def test_the_cca_loss_counts_the_directions_that_two_views_share():
    torch.manual_seed(0)
    shared, first, second = 10 * torch.randn(3, 4000, 2)
    mixed = torch.cat([shared, second], 1) @ torch.linalg.qr(torch.randn(4, 4)).Q
    assert cca_loss(torch.cat([shared, first], 1), mixed) == pytest.approx(-2, abs=0.1)


@pytest.mark.parametrize(("ink", "ground"), [((250, 220, 20), (20, 30, 90)), ((160, 10, 10), (240, 240, 230))])
def test_a_cover_word_has_its_box_and_colours(ink, ground):
    pen = ImageDraw.Draw(image := Image.new("RGB", (300, 440), ground))
    pen.text((25, 60), "DARK WATER", ink, font_size=40, stroke_width=1)
    dark, water = find_words(shared_ocr(OcrConfig()), image)
    assert (dark.text, water.text) == ("DARK", "WATER")
    assert dark.box[0] < 0.15 < dark.box[2] <= water.box[0] < 0.6 and dark.box[1] < 0.18 < dark.box[3] < 0.3
    assert np.abs(np.array([dark.ink[0], dark.background[0]]) - [ink, ground]).max() <= 16
