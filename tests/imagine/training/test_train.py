"""Training from nothing, on tiny encoders with random weights."""

import json

import pytest
import torch

from imagine import Book, load_model
from imagine.books.images import open_cover
from imagine.books.samples import example_books
from imagine.config import Config, CoverConfig, config_of, read_settings
from imagine.encoders.cover import CoverEncoder
from imagine.errors import InputError, ModelError
from imagine.features.cache import FeatureCache
from imagine.features.names import author_keys
from imagine.model.labels import Labels
from imagine.progress import listening
from imagine.recipes import training
from imagine.training import tuning
from imagine.training.graph import fit_graph
from tests.support.tiny import TOPICS, corpus, table


def train_on(books, valid, taxonomy, config_file, out):
    return training.train(training.Split(taxonomy, books, valid), config_of(read_settings(config_file)), out)


def test_an_interrupted_run_resumes_to_the_same_weights(config_file, taxonomy, tmp_path, monkeypatch):
    def train(name):
        return train_on(corpus(90, 1), corpus(30, 2), taxonomy, config_file, tmp_path / name)

    def stop_midway(stage, done, total):
        steps.extend([done] * stage.startswith("Fine-tuning"))
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt

    whole, steps = train("whole"), []
    assert whole.figures["validation"]["micro_f1"] > 90
    monkeypatch.setenv("IMAGINE_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setattr(tuning, "_CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt), listening(stop_midway):
        train("resumed")
    steps.append("resumed")
    with listening(stop_midway):
        assert train("resumed").version == whole.version
    assert steps[3:5] == ["resumed", 2]
    assert load_model(tmp_path / "whole").predict([Book(blurb="soup oven butter")])[0]["genres"] == [
        "Cookbooks & Food & Wine"
    ]
    with pytest.raises(InputError, match="not empty"):
        train("whole")


def test_a_flat_single_label_taxonomy_with_a_frozen_encoder(config_file, cli, tmp_path):
    genres = "".join(f'[[genres]]\nid = "g{n}"\nname = "{genre}"\n' for n, (_, genre) in enumerate(TOPICS))
    (tmp_path / "flat.toml").write_text(f'name = "flat"\nmax_genres = 1\n{genres}')
    (tmp_path / "config.toml").write_text(config_file.read_text() + "tuning.epochs = 0\n")
    train = table(tmp_path / "train.csv", [*corpus(60, 1), Book(title="Odd", genres=["Westerns"])])
    valid = table(tmp_path / "valid.jsonl", corpus(15, 2))
    options = ("--taxonomy", tmp_path / "flat.toml", "--config", tmp_path / "config.toml")
    assert "Row 62: 'Westerns'" in cli("train", train, "--valid", valid, "--out", tmp_path / "out", *options).stderr
    figures = json.loads(cli("evaluate", valid, "--model", tmp_path / "out", "--json").stdout)
    assert figures["top1"] > 90 and figures["top3"] == 100 and figures["mcc"] > 85


def test_a_timm_backbone_can_be_named():
    encoder = CoverEncoder(CoverConfig(name="timm/resnet18.a1_in1k"))
    vectors = encoder.encode([open_cover(book.cover) for book in example_books()[:2]])
    assert vectors.shape == (2, 512) and vectors[0] @ vectors[1] < 0.99


def test_a_training_book_never_sees_its_own_labels_in_the_graph(taxonomy):
    books = [*corpus(12, 1), Book(authors=["Only Once"], category="fiction", genres=["Travel"])]
    fold = torch.arange(len(books)) % 5
    graph = fit_graph(books, Labels.of(books, taxonomy).columns(2), 2, fold, Config())
    keys = [author_keys(books[-1]), author_keys(books[2])]
    assert graph.names.describe(keys)[:, -1].expm1().round().tolist() == [1, 2]
    once, twice = graph.folds[2].describe(keys)
    assert not once.any() and twice[-1].expm1().round() == 1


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
