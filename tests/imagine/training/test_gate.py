import pytest
import torch

from imagine.config import Constants
from imagine.model.branches import MULTIMODAL, TEXTUAL, VISUAL
from imagine.model.gates import EvidenceGate, PublishedGate, allowed_branches
from imagine.training.gate import fit_gate_to_rewards

ALL = torch.ones(600, 3, dtype=torch.bool)


@pytest.fixture(params=["evidence", "published"])
def gate(request):
    torch.manual_seed(0)
    return EvidenceGate(16, Constants()) if request.param == "evidence" else PublishedGate(12, 16)


def test_a_gate_learns_the_feature_that_tells_the_best_branch(gate):
    features, best = torch.randn(600, 12), torch.arange(600) % 3
    features[:, :2] = 3 * torch.stack([best == TEXTUAL, best == VISUAL], 1)
    fit_gate_to_rewards(gate, features, 0.4 * torch.eye(3)[best] + 0.3 * torch.rand(600, 3))
    features[:, 2:] = torch.randn(600, 10)
    assert (gate(features, ALL).argmax(1) == best).float().mean() > 0.95


def test_only_the_evidence_gate_prefers_the_best_mean_to_the_most_wins(gate):
    reward = torch.tensor([[0.8, 0.0, 0.81], [0.8, 0.0, 0.81], [0.8, 0.0, 0.1]]).repeat(200, 1)
    fit_gate_to_rewards(gate, features := torch.zeros(600, 12), reward)
    assert gate(features, ALL)[0].argmax() == (MULTIMODAL if isinstance(gate, EvidenceGate) else TEXTUAL)


def test_a_branch_without_its_inputs_is_never_chosen(gate):
    allowed = allowed_branches(torch.tensor([True, False, False]), torch.tensor([False, True, False]))
    assert gate(torch.randn(3, 12), allowed).exp().tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 1]]
