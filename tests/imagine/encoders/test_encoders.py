import os
import subprocess
import sys

import pytest
import torch

from imagine.books.images import open_cover
from imagine.books.samples import example_books
from imagine.config import CoverConfig, TextConfig
from imagine.encoders import devices, onnx_runtime, pretrained
from imagine.encoders.caption import CaptionEncoder
from imagine.encoders.cover import CoverEncoder
from imagine.encoders.text import TextEncoder
from imagine.errors import InputError, ModelError
from tests.support.openlibrary import mock_open_library

COVERS = [open_cover(book.cover) for book in example_books()[:2]]


@pytest.fixture
def on_cpu(monkeypatch):
    """int8 is for CPUs alone, so its tests leave out a machine's GPU."""
    monkeypatch.setenv("IMAGINE_DEVICE", "cpu")
    devices.best_device.cache_clear()
    yield
    devices.best_device.cache_clear()


@pytest.mark.parametrize("name", [TextConfig().name, "google-bert/bert-base-uncased"])
def test_an_encoder_in_two_parts_gives_what_it_gives_whole(name, config_file):
    texts = ["dragon wizard kiss " * 20, "soup"]
    whole, split = (TextEncoder(TextConfig(name=name, frozen_layers=n, drop_filler=False)) for n in (0, 1))
    assert torch.allclose(whole.submit(texts)(), split.submit(texts)(), atol=5e-3)
    assert all(".1." in weight or "final_norm" in weight for weight in split.layers.tuned_weights())
    without = TextEncoder(TextConfig(name=name, frozen_layers=1, filler="kiss soup"))
    assert list(map(len, without.frozen_states(without.tokenize(texts)))) == [42, 3]


def test_a_timm_backbone_can_be_named():
    vectors = CoverEncoder(CoverConfig(name="timm/resnet18.a1_in1k")).encode(COVERS)
    assert vectors.shape == (2, 512) and vectors[0] @ vectors[1] < 0.99


def test_a_missing_encoder_is_one_line_that_tells_of_local_folders(monkeypatch, tmp_path):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(pretrained, "snapshot_download", offline)
    with pytest.raises(
        ModelError, match=r"^The encoder maker/model .*\(ConnectionError\).* IMAGINE_ENCODERS=FOLDER\.$"
    ):
        pretrained.locate(TextConfig(name="maker/model"))
    (folder := tmp_path / "maker" / "model").mkdir(parents=True)
    (folder / "config.json").touch()
    monkeypatch.setenv("IMAGINE_ENCODERS", str(tmp_path))
    assert pretrained.locate(TextConfig(name="maker/model")) == folder


def test_the_hub_is_reached_with_a_timeout_of_years():
    program = """
import imagine.encoders, huggingface_hub
huggingface_hub.hf_hub_download("maker/model", "config.json")
"""
    with mock_open_library() as mock:  # any server will do; this one answers the HEAD request with 501
        hub = mock["IMAGINE_OPENLIBRARY_URL"].replace("127.0.0.1", "localhost")
        settings = {"HF_ENDPOINT": hub, "HF_HUB_ETAG_TIMEOUT": "1500000000", "HF_HUB_OFFLINE": "0"}
        run = subprocess.run([sys.executable, "-c", program], env=os.environ | settings, capture_output=True, text=True)
    assert "501 Unsupported method" in run.stderr


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory"), RuntimeError("no kernel image")])
def test_a_gpu_that_fails_gives_way_to_the_cpu(error, monkeypatch, caplog):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert devices.best_device.__wrapped__().type == "cpu" and str(error) in caplog.text


def test_apples_gpu_is_used_where_it_is_and_a_setting_chooses_the_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("IMAGINE_DEVICE", "cuda:99")
    with pytest.raises(InputError, match="IMAGINE_DEVICE cannot be 'cuda:99'"):
        devices.best_device.__wrapped__()
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_check", lambda device: device)
    for asked, chosen in (("", "mps"), ("CPU", "cpu")):
        monkeypatch.setenv("IMAGINE_DEVICE", asked)
        assert devices.best_device.__wrapped__().type == chosen
    assert devices.best_precision(torch.device("mps")) == "fp32"


def test_int8_is_the_default_and_keeps_the_vectors_of_covers_and_of_texts_of_any_length(on_cpu, monkeypatch):
    texts, covers, vectors = ["Emma", *(book.text for book in example_books()[:3]), "word by word " * 300], [], []
    for precision in ("fp32", ""):
        monkeypatch.setenv("IMAGINE_PRECISION", precision)
        covers.append(CoverEncoder(CoverConfig()).encode(COVERS))
        vectors.append((encoder := TextEncoder(TextConfig())).submit(texts)())
    assert all(0.95 < alike < 1 - 1e-6 for alike in (covers[0] * covers[1]).sum(1))
    exact, rounded = (each - vectors[0].mean(0) for each in vectors)
    assert all(0.97 < alike < 1 - 1e-6 for alike in torch.cosine_similarity(exact, rounded))
    assert torch.equal(encoder.submit(texts[1:2])()[0], vectors[1][1])


def test_a_conversion_is_done_once_and_a_failed_one_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_runtime, "CONVERTED", tmp_path)
    with pytest.raises(ZeroDivisionError):
        onnx_runtime.converted("key", lambda folder: (folder / "half").touch() or 1 / 0)
    folder = onnx_runtime.converted("key", lambda folder: (folder / "whole").touch())
    assert onnx_runtime.converted("key", lambda _: 1 / 0) == folder
    assert [file.name for file in tmp_path.glob("*/*")] == ["whole"]


def test_onnx_runtime_is_imported_only_with_its_telemetry_off():
    program = """
import os, sys
sys.addaudithook(lambda event, given: event == "import" and given[0] == "onnxruntime" and print(os.getenv("ORT_DISABLE_TELEMETRY")))
import imagine.encoders.ocr, onnxruntime
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment).split() == [b"1"]


def test_captions_match_their_covers_and_int8_keeps_their_vectors(on_cpu, monkeypatch):
    captions = [book.title for book in example_books()[:2]]
    quick = CaptionEncoder(CoverConfig()).encode(captions)
    assert (CoverEncoder(CoverConfig()).encode(COVERS) @ quick.T).argmax(1).tolist() == [0, 1]
    monkeypatch.setenv("IMAGINE_PRECISION", "fp32")
    assert ((CaptionEncoder(CoverConfig()).encode(captions) * quick).sum(1) > 0.98).all()
