"""Training from nothing, on tiny encoders with random weights."""

import json

import pytest
import torch

from imagine import Book, load_model
from imagine.config import Config, config_of, read_config_changes
from imagine.errors import InputError, ModelError
from imagine.features.cache import FeatureCache
from imagine.features.names import author_keys
from imagine.model.targets import Targets
from imagine.progress import listening
from imagine.training import fine_tuning
from imagine.training.corpus import Split
from imagine.training.graph import fit_graph
from imagine.training.train import train
from tests.support.tiny import TOPICS, corpus, table


def train_on(books, valid, taxonomy, config_file, out):
    return train(Split(taxonomy, books, valid), config_of(read_config_changes(config_file)), out)


def test_an_interrupted_run_resumes_to_the_same_weights(config_file, taxonomy, tmp_path, monkeypatch):
    def run(name):
        return train_on(corpus(90, 1), corpus(30, 2), taxonomy, config_file, tmp_path / name)

    def stop_midway(stage, done, total):
        steps.extend([done] * stage.startswith("Fine-tuning"))
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt

    whole, steps = run("whole"), []
    assert whole.figures["validation"]["micro_f1"] > 90
    monkeypatch.setenv("IMAGINE_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setattr(fine_tuning, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt), listening(stop_midway):
        run("resumed")
    steps.append("resumed")
    with listening(stop_midway):
        assert run("resumed").version == whole.version
    assert steps[3:5] == ["resumed", 2]
    assert load_model(tmp_path / "whole").predict([Book(blurb="soup oven butter")])[0]["genres"] == [
        "Cookbooks & Food & Wine"
    ]
    with pytest.raises(InputError, match="not empty"):
        run("whole")


def test_a_flat_single_label_taxonomy_with_a_frozen_encoder(config_file, cli, tmp_path):
    genres = "".join(f'[[genres]]\nid = "g{n}"\nname = "{genre}"\n' for n, (_, genre) in enumerate(TOPICS))
    (tmp_path / "flat.toml").write_text(f'name = "flat"\nmax_genres = 1\n{genres}')
    (tmp_path / "config.toml").write_text(config_file.read_text() + "tuning.epochs = 0\n")
    source = table(tmp_path / "train.csv", [*corpus(60, 1), Book(title="Odd", genres=["Westerns"])])
    valid = table(tmp_path / "valid.jsonl", corpus(15, 2))
    options = ("--taxonomy", tmp_path / "flat.toml", "--config", tmp_path / "config.toml")
    assert "Row 62: 'Westerns'" in cli("train", source, "--valid", valid, "--out", tmp_path / "out", *options).stderr
    figures = json.loads(cli("evaluate", valid, "--model", tmp_path / "out", "--json").stdout)
    assert figures["top1"] > 90 and figures["top3"] == 100 and figures["mcc"] > 85


def test_a_four_level_taxonomy_trains_predicts_and_evaluates(config_file, cli, tmp_path):
    rows = "Tales,,T\nMagic,Tales,\nBeasts,Magic,T1\ndragon,Beasts,\nwizard,Magic,\nLove,Tales,\nkiss,Love,\nFood,,\nsoup,Food,F"
    (tmp_path / "tree.csv").write_text(f"name,parent,shelf\n{rows}\n")
    (tmp_path / "config.toml").write_text(config_file.read_text() + "tuning.epochs = 0\nnetwork.text_noise = 0.2\n")
    leaves = ["dragon", "wizard", "kiss", "soup"]
    books = [Book(title=f"{n}", blurb=f"{leaves[n % 4]} " * (2 + n % 5), genres=[leaves[n % 4]]) for n in range(160)]
    source, valid = table(tmp_path / "train.csv", books[:120]), table(tmp_path / "valid.csv", books[120:])
    options = ("--taxonomy", tmp_path / "tree.csv", "--config", tmp_path / "config.toml")
    cli("train", source, "--valid", valid, "--out", tmp_path / "out", *options)

    dragon, soup = load_model(tmp_path / "out").predict([Book(blurb="dragon dragon"), Book(blurb="soup soup")])
    [subject] = dragon["subjects"]
    assert (subject["path"], subject["codes"]) == (["Tales", "Magic", "Beasts", "dragon"], {"shelf": "T1"})
    assert (dragon["category"], dragon["genres"], list(dragon["scores"])) == ("Tales", ["Magic"], ["Magic", "Love"])
    assert 0.5 < dragon["confidence"] == subject["score"] < dragon["category_score"]
    assert [subject["path"] for subject in soup["subjects"]] == [["Food", "soup"]]
    outputs = ("--per-book", tmp_path / "books.jsonl", "--report", tmp_path / "report.html")
    figures = json.loads(cli("evaluate", valid, "--model", tmp_path / "out", "--json", *outputs).stdout)
    assert figures["micro_f1"] == figures["subgenres"]["micro_f1"] == figures["coverage"][0]["precision"] == 100
    first = json.loads((tmp_path / "books.jsonl").read_text().splitlines()[0])
    assert first["truth"] == first["textual"] == ["Tales > Magic > Beasts > dragon"] and "visual" not in first
    assert "F1 by sub-genre" in (tmp_path / "report.html").read_text()


def test_a_training_book_never_sees_its_own_labels_in_the_graph(taxonomy):
    books = [*corpus(12, 1), Book(authors=["Only Once"], category="fiction", genres=["Travel"])]
    fold = torch.arange(len(books)) % 5
    graph = fit_graph(books, Targets.of(books, taxonomy).by_column(taxonomy.tree), taxonomy.tree, fold, Config())
    keys = [author_keys(books[-1]), author_keys(books[2])]
    assert graph.names.look_up(keys)[2].flatten().tolist() == [1, 2]
    once, twice = torch.cat(graph.folds[2].look_up(keys), 1)
    assert not once.any() and twice[-1] == 1


def test_the_cache_computes_each_content_once_and_names_its_own_damage(tmp_path):
    def features(items):
        return FeatureCache(tmp_path).map(
            "", "e", items, lambda batch: computed.extend(batch) or [t.encode() for t in batch]
        )

    computed = []
    assert (features(["a", "b", "a"]), features(["b", "c"]), computed) == (
        [b"a", b"b", b"a"],
        [b"b", b"c"],
        ["a", "b", "c"],
    )
    next(tmp_path.glob("*.db")).write_bytes(b"garbage" * 99)
    with pytest.raises(ModelError, match="safe to delete"):
        features(["a"])
