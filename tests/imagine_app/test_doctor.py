from dataclasses import replace

import numpy as np

from imagine.encoders.devices import best_device
from imagine.evaluation import self_check


def test_it_checks_the_installation_against_fp32_and_makes_no_store(cli, home, model):
    report = cli("doctor").stdout
    difference = float(report.partition("by at most ")[2].split()[0])
    assert 0 < difference < self_check.TOLERANCE and model.version in report
    assert ("in int8" in report) == (best_device().type == "cpu")
    assert not (home / "labels.db").exists()


def test_it_reports_each_fault_and_goes_on(cli, monkeypatch, tmp_path):
    (damaged := tmp_path / "labels.db").write_text("no database " * 100)
    monkeypatch.setenv("IMAGINE_DATABASE_URL", f"sqlite:///{damaged}")
    sound = self_check.Trial(np.zeros(3), 1, 1)
    monkeypatch.setattr(self_check, "reference_trial", lambda _: sound)
    monkeypatch.setattr(self_check, "trial", lambda _: replace(sound, scores=np.array([0, np.nan, 0])))
    failed = [line.split()[0] for line in cli("doctor", code=1).stdout.splitlines() if "FAILED" in line]
    assert failed == ["database", "predictions"]
