"""The stacker and its calibration, on logits whose worth is known."""

import pytest
import torch

from imagine.model.stacker import ExpertLogits, Stacker
from imagine.training.stacking import fit_stacker
from tests.support.tiny import small_taxonomy

TREE, BOOKS = small_taxonomy().tree, 4000


@pytest.fixture
def truth():
    torch.manual_seed(0)
    logits = 2 * torch.randn(BOOKS, len(TREE))
    return logits, torch.bernoulli(logits.sigmoid())[:, 1:]


def experts(context=None, **logits):
    return ExpertLogits(logits, context or {}, *torch.zeros(3, BOOKS))


def test_each_expert_is_weighed_by_its_worth_in_each_context_and_level(truth):
    (logits, true), foreign = truth, torch.arange(BOOKS) % 2 == 1
    useful = ~foreign[:, None] & torch.from_numpy(TREE.level == 1)
    noise = 2 * torch.randn_like(logits)
    given = {"words": torch.where(useful, logits, noise), "vector": torch.where(useful, noise, 2 * logits)}
    stacker = Stacker(["words", "vector"], ["foreign"], TREE, slice(1, None))
    fit_stacker(stacker, experts({"foreign": foreign.float()}, **given), true, torch.ones_like(true))
    assert stacker.weights["words"].flatten().tolist() == pytest.approx([1, -1, 0, 0], abs=0.12)
    assert stacker.weights["vector"].flatten().tolist() == pytest.approx([0, 0.5, 0.5, 0], abs=0.08)

    reordered = Stacker(["vector", "words"], ["foreign"], TREE, slice(1, None))
    reordered.load_state_dict(stacker.state_dict())
    assert torch.allclose(
        *(each(experts({"foreign": foreign.float()}, **given)) for each in (stacker, reordered)), atol=1e-5
    )


def test_cells_without_weight_teach_nothing(truth):
    (logits, true), stacker = truth, Stacker(["only"], [], TREE, slice(1, None))
    counted = torch.rand_like(true) < 0.5
    fit_stacker(stacker, experts(only=logits), torch.where(counted, true, 1 - true), counted.float())
    assert stacker.weights["only"].flatten().tolist() == pytest.approx([1, 1], abs=0.1)


def test_it_calibrates_an_expert_that_is_too_sure_only_of_its_high_scores(truth):
    (logits, true), stacker = truth, Stacker(["only"], [], TREE, slice(1, None))
    inflated = experts(only=logits + torch.nn.functional.softplus(logits) * torch.from_numpy(TREE.level == 1))
    high, wanted = logits[:, 1:] > 1, logits[:, 1:].sigmoid()
    before = (stacker(inflated).sigmoid() - wanted)[high].abs().mean()
    fit_stacker(stacker, inflated, true, torch.ones_like(true))
    assert before > 0.05 > 0.015 > (stacker(inflated).sigmoid() - wanted)[high].abs().mean()
    assert stacker.damping[0] > 0.3 > abs(stacker.damping[1])
