import pytest
import torch

from imagine.books.images import open_cover
from imagine.books.samples import example_books
from imagine.config import CoverConfig, TextConfig
from imagine.encoders import pretrained
from imagine.encoders.cover import CoverEncoder
from imagine.encoders.precision import best_precision
from imagine.encoders.text import TextEncoder
from imagine.errors import ModelError

COVERS = [open_cover(book.cover) for book in example_books()[:2]]


@pytest.mark.parametrize("name", [TextConfig().name, "google-bert/bert-base-uncased"])
def test_an_encoder_in_two_parts_gives_what_it_gives_whole(name, config_file):
    texts = ["dragon wizard kiss " * 20, "soup"]
    whole, split = (TextEncoder(TextConfig(name=name, frozen_layers=n, drop_filler=False)) for n in (0, 1))
    assert torch.allclose(whole.submit(texts)(), split.submit(texts)(), atol=5e-3)
    assert all(".1." in weight or "final_norm" in weight for weight in split.tuned_weights())
    without = TextEncoder(TextConfig(name=name, frozen_layers=1, filler="kiss soup"))
    assert list(map(len, without.frozen_states(without.tokenize(texts)))) == [42, 3]


def test_a_timm_backbone_can_be_named():
    vectors = CoverEncoder(CoverConfig(name="timm/resnet18.a1_in1k")).encode(COVERS)
    assert vectors.shape == (2, 512) and vectors[0] @ vectors[1] < 0.99


def test_a_missing_encoder_is_one_line_that_tells_of_local_folders(monkeypatch, tmp_path):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(pretrained, "snapshot_download", offline)
    with pytest.raises(ModelError, match=r"^The encoder maker/model .* IMAGINE_ENCODERS=FOLDER\.$"):
        pretrained.locate(TextConfig(name="maker/model"))
    (folder := tmp_path / "maker" / "model").mkdir(parents=True)
    (folder / "config.json").touch()
    monkeypatch.setenv("IMAGINE_ENCODERS", str(tmp_path))
    assert pretrained.locate(TextConfig(name="maker/model")) == folder


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory"), RuntimeError("no kernel image")])
def test_a_gpu_that_fails_gives_way_to_the_cpu(error, monkeypatch, caplog):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert pretrained.best_device.__wrapped__().type == "cpu" and str(error) in caplog.text


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_a_faster_precision_keeps_a_covers_vector(precision, monkeypatch, needs):
    needs(torch.cpu.get_capabilities().get("avx2"), "an x86 processor")
    vectors = []
    for name in ("fp32", precision):
        monkeypatch.setenv("IMAGINE_PRECISION", name)
        vectors.append(CoverEncoder(CoverConfig(width=64, height=96)).encode(COVERS[1:])[0])
    assert 0.97 < vectors[0] @ vectors[1] < 1 - 1e-6


@pytest.mark.parametrize(
    ("has", "chosen"),
    [({"avx2": True, "amx_bf16": True}, "bf16"), ({"avx2": True, "avx512_f": True}, "int8"), ({"neon": True}, "fp32")],
)
def test_the_precision_suits_the_processor(has, chosen, monkeypatch):
    monkeypatch.delenv("IMAGINE_PRECISION", raising=False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: has)
    assert best_precision(torch.device("cpu")) == chosen
