"""The shipped weights, through the Python API."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from imagine import Book, load_model
from imagine.books.images import open_cover
from imagine.books.samples import example_books, sample_books
from imagine.config import CoverConfig, TextConfig
from imagine.encoders import pretrained
from imagine.encoders.cover import CoverEncoder
from imagine.encoders.precision import best_precision
from imagine.errors import ModelError
from imagine.features.names import author_keys, cover_keys, publisher_keys
from imagine.model.bundle import write_bundle
from imagine.model.manifest import read_manifest
from imagine.model.registry import SHIPPED, parent_of
from imagine.training.retraining import adapt
from tests.support.corpus import made_up_books

SPACE, CRIME, COOKING, ROMANCE, JUNK_BLURB, BLANK_COVER = example_books()
KEYS = {"id", "category", "category_score", "genres", "scores", "branch", "gate", "uncertain", "model"}


def test_the_examples_get_their_genres(model, taxonomy):
    expected = [("fiction", "fantasy"), ("fiction", "mystery"), ("non-fiction", "food"), ("fiction", "romance")]
    for prediction, (category, genre) in zip(model.predict([SPACE, CRIME, COOKING, ROMANCE]), expected, strict=True):
        assert set(prediction) == KEYS and json.dumps(prediction)
        assert (prediction["category"], prediction["uncertain"]) == (category, False)
        assert taxonomy.names([genre])[0] in prediction["genres"]
        assert list(prediction["scores"]) == [genre.name for genre in taxonomy.genres_of(category)]
        assert sum(prediction["gate"].values()) == pytest.approx(1, abs=1e-3)


def test_the_route_follows_the_inputs(model):
    books = [
        Book(cover=COOKING.cover),
        Book(blurb=CRIME.blurb),
        Book(authors=["Agatha Christie"]),
        JUNK_BLURB,
        BLANK_COVER,
    ]
    predictions = model.predict(books)
    assert [p["branch"] for p in predictions] == ["visual", "textual", "textual", "visual", "textual"]
    assert [p["uncertain"] for p in predictions] == [False, False, True, False, False]
    assert predictions[0]["gate"] == {"multimodal": 0, "visual": 1, "textual": 0}
    assert any(genre.startswith("Mystery") for genre in predictions[2]["genres"])


def test_what_says_too_little_is_uncertain(model):
    books = [
        Book(cover=BLANK_COVER.cover),
        Book(blurb="xkcdq wvvz pltrr"),
        Book(blurb="Softcover, slightly foxed. Posted promptly."),
    ]
    assert [p["uncertain"] for p in model.predict(books)] == [True] * 3


def test_a_forced_branch_answers_even_without_its_input(model):
    assert model.predict([Book(blurb=CRIME.blurb)], branch="visual")[0]["branch"] == "visual"


def test_a_book_gets_the_same_answer_alone_and_in_a_batch(model):
    books = sample_books()[:3]
    assert model.predict(books)[1]["scores"] == pytest.approx(model.predict(books[1:2])[0]["scores"], abs=2e-3)


def test_html_emoji_and_long_blurbs(model):
    books = [Book(blurb=text) for text in (CRIME.blurb, f"<p><b>{CRIME.blurb}</b></p>", f"🔪 {CRIME.blurb} " * 50)]
    plain, marked_up, long = model.predict(books)
    assert marked_up["scores"] == pytest.approx(plain["scores"], abs=1e-3)
    assert long["genres"][0] == plain["genres"][0]


def test_an_unusable_cover_drops_the_cover_and_not_the_book(model):
    kept, lost, empty = model.predict([replace(CRIME, cover=b"text"), Book(id="x", cover="gone.jpg"), Book(id="y")])
    assert kept["branch"] == "textual" and "not a readable image" in kept["warning"]
    assert (set(lost), set(empty)) == ({"id", "error"},) * 2
    assert model.predict([]) == []


def test_the_cover_is_read_and_its_author_recognised(model):
    outputs = model.score_one(Book(cover=sample_books()[0].cover))
    assert "PREJUDICE" in outputs.cover_text[0]
    assert outputs.known[0].tolist() == [False, False, True]


def test_names_are_normalised_and_unknown_ones_are_zero(model):
    spellings = [
        author_keys(Book(authors=[name]))
        for name in ("J. K. Rowling", "rowling, j.k.", "JK ROWLING (Goodreads Author)")
    ]
    assert spellings[0] == spellings[1] == spellings[2] and spellings[0][0] in cover_keys("BY J.K.ROWLING")
    assert publisher_keys(Book(publisher="Penguin Books Ltd.")) == publisher_keys(Book(publisher="penguin"))
    known, unknown = model.bundle.names.describe([spellings[0], author_keys(Book(authors=["Qq Zz"]))])
    assert known[:8].any() and not unknown.any()


def test_serving_imports_no_pykeen_and_needs_no_network(model):
    model.predict([CRIME])  # the encoders are now in the cache
    program = """
import socket, sys
socket.socket.connect = lambda *_: sys.exit("it used the network")
import imagine, imagine.books.samples
assert imagine.load_model().predict(imagine.books.samples.example_books()[:1])[0]["genres"] and "pykeen" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_bundle_is_small_and_has_no_pickle():
    files = list(SHIPPED.rglob("*.*"))
    assert {file.suffix for file in files} == {".json", ".safetensors", ".md"}
    assert sum(file.stat().st_size for file in files) < 60e6


def test_a_damaged_or_newer_bundle_is_named_so(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "copy")
    (folder / "heads.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match=r"heads\.safetensors is missing or damaged"):
        load_model(folder)
    (folder / "model.json").write_text('{"format": 3}')
    with pytest.raises(ModelError, match="newer"):
        load_model(folder)


def test_a_missing_encoder_is_one_line_that_tells_of_local_folders(monkeypatch, tmp_path):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(pretrained, "snapshot_download", offline)
    with pytest.raises(ModelError, match=r"^The encoder intfloat/e5-small-v2 .* IMAGINE_ENCODERS=FOLDER\.$"):
        pretrained.locate(TextConfig())
    (folder := tmp_path / "intfloat" / "e5-small-v2").mkdir(parents=True)
    (folder / "config.json").touch()
    monkeypatch.setenv("IMAGINE_ENCODERS", str(tmp_path))
    assert pretrained.locate(TextConfig()) == folder


def test_a_bundle_of_format_1_gives_the_answers_that_it_gave_and_can_be_retrained(pytestconfig, taxonomy, tmp_path):
    folder = pytestconfig.rootpath / "tests" / "fixtures" / "bundle-format-1"
    assert read_manifest(folder).format == 1
    stored, model = json.loads(folder.with_suffix(".json").read_text()), load_model(folder)
    for then, now in zip(stored, model.predict(made_up_books(2, 9)), strict=True):
        assert (now["genres"], now["scores"]) == (then["genres"], pytest.approx(then["scores"], abs=1e-3))
    write_bundle(adapt(model.bundle, made_up_books(12), [(False, False)] * 12, taxonomy), tmp_path / "child")
    child = load_model(tmp_path / "child")
    assert child.manifest.parent == model.version and child.predict(made_up_books(1))[0]["genres"]
    assert parent_of(child.manifest)[0] == SHIPPED  # its own parent is not among the versions


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_a_faster_precision_keeps_a_covers_vector(precision, monkeypatch, needs):
    needs(torch.cpu.get_capabilities().get("avx2"), "an x86 processor")
    vectors = []
    for name in ("fp32", precision):
        monkeypatch.setenv("IMAGINE_PRECISION", name)
        vectors.append(CoverEncoder(CoverConfig(width=64, height=96)).encode([open_cover(CRIME.cover)])[0])
    assert 0.97 < vectors[0] @ vectors[1] < 1 - 1e-6


@pytest.mark.parametrize(
    ("has", "chosen"),
    [({"avx2": True, "amx_bf16": True}, "bf16"), ({"avx2": True, "avx512_f": True}, "int8"), ({"neon": True}, "fp32")],
)
def test_the_precision_suits_the_processor(has, chosen, monkeypatch):
    monkeypatch.delenv("IMAGINE_PRECISION", raising=False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: has)
    assert best_precision(torch.device("cpu")) == chosen
