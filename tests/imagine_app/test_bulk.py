"""Long tables and long trainings: interrupted, on Ray, and in two processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HOME
from safetensors.torch import load_file

from imagine.books.samples import example_books
from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from imagine.config import TextConfig
from tests.support.corpus import made_up_books
from tests.support.server import free_port, wait_for
from tests.support.tiny import corpus, table

IMAGINE = [sys.executable, "-m", "imagine_app"]


def approximately(value):
    if isinstance(value, dict):
        return {key: approximately(part) for key, part in value.items()}
    return list(map(approximately, value)) if isinstance(value, list) else pytest.approx(value, abs=1e-3)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_killed_prediction_goes_on_and_notices_an_edited_row(cli, tmp_path):
    source, out = table(tmp_path / "books.csv", made_up_books(480)), tmp_path / "results" / "out.jsonl"
    journal = out.with_name("out.jsonl.unfinished")
    with subprocess.Popen([*IMAGINE, "predict", source, "--out", out]) as process:
        wait_for(lambda: journal.exists() and journal.read_bytes().count(b"\n") > 40, 300)
        assert "Another command" in cli("predict", source, "--out", out, code=1).stderr
        process.kill()
    assert not out.exists()
    source.write_text(source.read_text().replace("Volume 0.32,", "Easy recipes for bread,"))

    assert "32 answers were kept" in cli("predict", source, "--out", out).stderr
    assert list(out.parent.iterdir()) == [out]
    assert lines(out) == [json.loads(line) for line in cli("predict", source).stdout.splitlines()]


@pytest.fixture
def ray_cluster(tmp_path_factory):
    """On loopback. Without a cluster config, Ray asks cloud metadata addresses who hosts it, even with statistics off."""
    (home := tmp_path_factory.mktemp("ray")).joinpath("ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    quiet = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",
        "RAY_TMPDIR": "/tmp",  # its sockets need short paths
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "HOME": str(home),
        "HF_HOME": HF_HOME,
    }
    program = """
import ray, sys
print(ray.init(num_cpus=2, include_dashboard=False, object_store_memory=2**28).address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": os.environ | quiet}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as head:
        yield head.stdout.readline().strip(), os.environ | quiet


def test_ray_gives_the_same_answers(cli, ray_cluster, tmp_path):
    (tmp_path / "cover.jpg").write_bytes(example_books()[0].cover)
    covers = {3: "cover.jpg", 40: "missing.jpg"}
    records = [book_record(book, covers.get(row, "")) for row, book in enumerate(made_up_books(70))]
    records[3] |= {"title": "", "blurb": ""}
    write_table(source := tmp_path / "books.csv", BOOK_FIELDS, [*records, {"id": "nothing"}])
    cli("predict", source, "--out", tmp_path / "alone.jsonl")
    address, environment = ray_cluster
    subprocess.run(
        [*IMAGINE, "predict", source, "--out", tmp_path / "ray.jsonl", "--ray", address],
        env=environment,
        check=True,
        timeout=600,
    )
    alone, spread = lines(tmp_path / "alone.jsonl"), lines(tmp_path / "ray.jsonl")
    assert "warning" in alone[40] and alone[3]["branch"] == "visual" and "error" in alone[70]
    for one, other in zip(alone, spread, strict=True):
        assert other == approximately(one)


def test_two_processes_fine_tune_to_the_weights_of_one(cli, config_file, tmp_path, monkeypatch):
    def arguments(name):
        return ["train", train, "--valid", train, "--config", config_file, "--out", tmp_path / name]

    monkeypatch.setenv("IMAGINE_PRECISION", "fp32")
    train = table(tmp_path / "train.csv", corpus(120, 1))
    team = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "GLOO_SOCKET_IFNAME": "lo"}
    team |= {"LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    processes = [
        subprocess.Popen(
            [*IMAGINE, *arguments("two")],
            env=os.environ | team | {"RANK": rank, "LOCAL_RANK": rank, "IMAGINE_HOME": str(tmp_path / "host")},
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    cli(*arguments("one"))
    [checkpoint] = (tmp_path / "host" / "checkpoints").glob("*/*")
    assert len(list(checkpoint.glob("random_states_*"))) == 2

    one, two = (load_file(tmp_path / name / "text.safetensors") for name in ("one", "two"))
    before = load_file(Path(os.environ["IMAGINE_ENCODERS"]) / TextConfig().name / "model.safetensors")
    name = "layers.1.mlp.Wo.weight"
    moved, apart = ((one[f"network.{name}"] - other).abs().max() for other in (before[name], two[f"network.{name}"]))
    assert apart < moved / 100


def test_a_prediction_spares_a_hidden_file_that_is_named_like_its_output(cli, tmp_path):
    (kept := tmp_path / ".original.out.csv").write_text("mine")
    cli("predict", table(tmp_path / "books.csv", made_up_books(1)), "--out", tmp_path / "out.csv")
    assert kept.read_text() == "mine"
