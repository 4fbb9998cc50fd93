"""Every value of a made-up book is the book's number, so each augmented input shows where it came from."""

from dataclasses import fields

import pytest
import torch

from imagine.features.inputs import CoverInput, Inputs, NameInput, TextInput
from imagine.model.branches import MULTIMODAL, TEXTUAL, VISUAL
from imagine.model.targets import Targets
from imagine.training.augmentation import augment, balancing_weights, unchanged
from imagine.training.dataset import FeatureDataset

NUMBER, TITLE, JUNK = torch.arange(1.0, 4001), 0.5, -1
HAS_COVER = NUMBER % 2 == 0


def filled(kind, values):
    return kind(**{field.name: values != 0 if "mask" in field.name else values[:, None] for field in fields(kind)})


def inputs(text, cover):
    names, on_cover = filled(NameInput, text), (filled(kind, cover) for kind in (CoverInput, TextInput, NameInput))
    return Inputs(*on_cover, filled(TextInput, text), names, names)


@pytest.fixture
def dataset():
    torch.manual_seed(0)
    nodes = torch.eye(2)[(torch.rand(len(NUMBER)) < torch.where(HAS_COVER, 0.9, 0.3)).long()]
    targets, flags = Targets(nodes, nodes.bool(), NUMBER < 0), torch.zeros(len(NUMBER), 2, dtype=torch.bool)
    return FeatureDataset(inputs(NUMBER, NUMBER * HAS_COVER), filled(TextInput, NUMBER + TITLE), targets, flags)


@pytest.fixture
def batch(dataset):
    return augment(dataset, inputs(*torch.full((2, 3), float(JUNK))), other_language=0.1)


def test_a_book_keeps_its_cover_or_its_text_and_junk_is_marked(batch):
    text, cover = batch.inputs.text.vector[:, 0], batch.inputs.cover.vector[:, 0]
    own_text = text.floor() == NUMBER
    assert (own_text | (text == 0) | (text == JUNK)).all() and (own_text | (cover == NUMBER))[HAS_COVER].all()
    assert not cover[~HAS_COVER].any()
    assert (batch.junk[:, 1] == (text == JUNK)).all() and (batch.junk[:, 0] == ((cover != NUMBER) & (cover != 0))).all()
    kinds = [
        text == NUMBER + TITLE,
        text == 0,
        text == JUNK,
        cover == JUNK,
        (cover > 0) & (cover != NUMBER),
        cover == 0,
    ]
    assert all(0.01 < kind[HAS_COVER].float().mean() < 0.4 for kind in kinds)


def test_what_was_read_from_a_cover_goes_with_it_and_masks_match_values(batch, dataset):
    found = batch.inputs
    assert (found.cover.vector == found.cover_text.margins).all() and (
        found.cover.vector == found.cover_authors.shares
    ).all()
    assert all((each.mask == (each.vector[:, 0] != 0)).all() for each in vars(found).values())
    assert (found.text.word_mask == (found.text.margins[:, 0] != 0)).all()
    assert (found.text.mask & ~found.text.word_mask).float().mean() == pytest.approx(0.08, abs=0.03)
    assert (dataset.inputs.text.vector[:, 0] == NUMBER).all()


def test_a_branch_never_trains_on_junk_or_on_a_missing_input(batch, dataset):
    cover, text = (getattr(batch.inputs, name).vector[:, 0].floor() == NUMBER for name in ("cover", "text"))
    assert (batch.trainable[:, VISUAL] == cover).all() and (batch.trainable[:, MULTIMODAL] == (cover & text)).all()
    assert (batch.trainable[:, TEXTUAL] == (text | ~HAS_COVER)).all()
    dataset.flagged_uninformative[:, 0] = True
    assert not unchanged(dataset).trainable[:, VISUAL].any()


def test_the_weights_hide_which_category_has_covers(dataset):
    weights, second = balancing_weights(unchanged(dataset), 2), dataset.targets.nodes[:, 1]
    shares = [(weights * second)[rows].sum() / weights[rows].sum() for rows in (HAS_COVER, ~HAS_COVER)]
    assert shares == pytest.approx([0.6, 0.6], abs=0.03)
