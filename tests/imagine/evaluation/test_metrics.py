import numpy as np
import pytest
import torch
from sklearn import metrics as reference

from imagine.config import LossConfig
from imagine.evaluation.metrics import bootstrapped_f1, interval, multilabel
from imagine.model.losses import asymmetric_loss


@pytest.mark.parametrize("seed", range(5))
def test_the_metrics_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    true = rng.random((60, 7)) < 0.3
    true[np.arange(60), np.arange(60) % 7] = True
    said = true ^ (rng.random(true.shape) < 0.2)
    figures = multilabel(true, said)
    each = [reference.balanced_accuracy_score(a, b) for a, b in zip(true.T, said.T, strict=True)]
    expected = {
        f"{kind}_f1": reference.f1_score(true, said, average=kind) for kind in ("micro", "macro", "weighted", "samples")
    } | {
        "micro_balanced_accuracy": reference.balanced_accuracy_score(true.ravel(), said.ravel()),
        "macro_balanced_accuracy": np.mean(each),
        "weighted_balanced_accuracy": np.average(each, weights=true.sum(0)),
        "samples_balanced_accuracy": np.mean(list(map(reference.balanced_accuracy_score, true, said, strict=True))),
    }
    assert figures.pop("hamming_loss") == pytest.approx(reference.hamming_loss(true, said), abs=1e-4)
    assert figures == pytest.approx({name: 100 * value for name, value in expected.items()}, abs=0.01)


def test_the_paired_interval_tells_a_gain_from_none():
    rng = np.random.default_rng(0)
    true = rng.random((300, 3)) < 0.4
    poor, good = (true ^ (rng.random(true.shape) < noise) for noise in (0.2, 0.05))
    before, same, after = bootstrapped_f1(true, poor, poor, good)
    assert interval(after - before)[0] > 0 and interval(same - before) == [0, 0]
    assert interval(before)[0] < 100 * reference.f1_score(true, poor, average="micro") < interval(before)[1]


def test_the_asymmetric_loss_is_cross_entropy_that_spares_easy_negatives():
    logits, targets = torch.tensor([-5.0, -1, 2, -1]), torch.tensor([0.0, 0, 1, 1])
    plain = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    assert torch.allclose(asymmetric_loss(logits, targets, LossConfig(gamma_negative=0, margin=0)), plain, atol=1e-6)
    loss = asymmetric_loss(logits, targets, LossConfig())
    assert loss[0] < 1e-9 < loss[1] < plain[1]
    assert torch.allclose(loss[2:], plain[2:])
