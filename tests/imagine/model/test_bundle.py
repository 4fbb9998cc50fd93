"""Bundles on disk, of every released format."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from scipy.special import logit

from imagine import Book, load_model
from imagine.books.samples import sample_books
from imagine.environment import SHIPPED
from imagine.errors import ModelError
from imagine.features.encoders import shared_cover_encoder
from imagine.model.bundle import write_bundle
from imagine.model.manifest import FORMAT, read_manifest, record_figures
from imagine.model.registry import parent_of
from imagine.training.retraining import retrain_bundle
from tests.support.corpus import made_up_books

FIXTURES = Path(__file__).parents[2] / "fixtures"


def recorded_books(format_):
    if format_ == 1:
        return made_up_books(2, 9)
    covers = [book.cover for book in sample_books()]
    books = enumerate(made_up_books(6, 9))
    return [
        *(replace(book, cover=covers[n] if n % 2 else None, publisher="House 1") for n, book in books),
        Book(cover=covers[0]),
    ]


def assert_same_answers(model, books, recorded, tolerance=1e-3):
    for then, now in zip(recorded, model.predict(books), strict=True):
        exact = ("category", "genres", "branch", "uncertain")
        assert [now[key] for key in exact] == [then[key] for key in exact]
        assert all(now[key] == pytest.approx(then[key], abs=tolerance) for key in ("scores", "gate", "category_score"))


@pytest.mark.parametrize("format_", [1, 2])
def test_an_older_bundle_gives_the_answers_that_it_gave_and_can_be_retrained(format_, tmp_path, monkeypatch):
    """That of format 2 reads covers, and was retrained on a taxonomy with genres added, dropped and moved."""
    monkeypatch.setenv("IMAGINE_PRECISION", "fp32")
    shared_cover_encoder.cache_clear()
    folder = shutil.copytree(FIXTURES / f"bundle-format-{format_}", tmp_path / "old")
    record_figures(folder, {"note": 1})
    model, books = load_model(folder), recorded_books(format_)
    recorded = json.loads((FIXTURES / f"bundle-format-{format_}.json").read_text())
    assert (model.manifest.format, model.manifest.figures["note"]) == (format_, 1)
    assert_same_answers(model, books, recorded)
    assert write_bundle(model.bundle, tmp_path / "saved").format == FORMAT
    assert_same_answers(load_model(tmp_path / "saved"), books, recorded, 5e-3)

    team = made_up_books(12)
    write_bundle(retrain_bundle(model.bundle, team, [(False, False)] * 12, model.taxonomy), tmp_path / "child")
    child = load_model(tmp_path / "child")
    assert child.manifest.parent == model.version
    assert [answer["category"] for answer in child.predict(team)] == [book.category for book in team]
    assert parent_of(child.manifest)[0] == SHIPPED  # its own parent is not among the versions
    shared_cover_encoder.cache_clear()


def test_a_constant_comes_from_the_bundle_and_not_from_the_code(tmp_path):
    folder, books = shutil.copytree(FIXTURES / "bundle-format-1", tmp_path / "old"), made_up_books(1, 9)
    write_bundle(load_model(folder).bundle, tmp_path / "new")
    fields = json.loads((manifest := tmp_path / "new" / "model.json").read_text())
    fields["config"]["constants"]["margin_logit"] = 0
    manifest.write_text(json.dumps(fields))
    before, after = (logit(load_model(source).score(books).scores[0, :, 2:]) for source in (folder, tmp_path / "new"))
    assert abs(after - before).max() > 0.1


def test_the_shipped_files_are_small_and_have_no_pickle():
    files = list(SHIPPED.rglob("*.*"))
    assert {file.suffixes[0] for file in files} == {".json", ".safetensors", ".md"}
    assert sum(file.stat().st_size for file in files) < 90e6


def test_a_damaged_or_newer_bundle_is_named_so(tmp_path):
    folder = shutil.copytree(FIXTURES / "bundle-format-2", tmp_path / "copy")
    (folder / "heads.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match=r"heads\.safetensors is missing or damaged"):
        load_model(folder)
    (folder / "model.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(ModelError, match="newer"):
        read_manifest(folder)
