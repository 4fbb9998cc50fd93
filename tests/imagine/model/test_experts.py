from types import SimpleNamespace

import pytest
import torch

from imagine.config import Constants
from imagine.features.inputs import NameInput
from imagine.model.experts import AuthorOdds, SimilarCovers
from imagine.model.targets import Targets
from tests.support.tiny import small_taxonomy

TREE = small_taxonomy().tree


def targets(columns, partial=()):
    nodes = torch.eye(len(TREE))[columns]
    return Targets(nodes, torch.ones_like(nodes).bool(), torch.tensor([row in partial for row in range(len(nodes))]))


def covers(vectors):
    return SimpleNamespace(cover=vectors, inputs=SimpleNamespace(cover=SimpleNamespace(mask=vectors.any(1))))


def test_a_cover_takes_after_the_wholly_labelled_covers_that_it_looks_like():
    expert, saved = SimilarCovers(TREE, Constants()), SimilarCovers(TREE, Constants())
    expert.fit(covers(torch.eye(3)[[0, 0, 0, 1, 1, 1, 0]]), targets([1, 1, 1, 2, 2, 2, 3], partial=[6]))
    saved.load_state_dict(expert.state_dict())
    first, second, neither, none = saved(covers(torch.cat([5 * torch.eye(3), torch.zeros(1, 3)])))
    assert first[1] > 2 > -2 > second[1] and first[3] == 0
    assert neither[1] == pytest.approx(0, abs=1e-5) and not none.any()


def test_an_authors_odds_grow_with_their_books():
    expert, books = AuthorOdds(TREE, Constants()), torch.tensor([[0.0], [1], [20]])
    expert.fit(None, targets([1, 2]))
    authors = NameInput(books[:, 0] > 0, books, torch.eye(6)[1] * books / (books + 0.5), books.log1p())
    unknown, one, many = expert(SimpleNamespace(inputs=SimpleNamespace(any_authors=authors)))
    assert many[1] > one[1] > 0 > one[2] > many[2] and unknown.abs().max() < 1e-5
