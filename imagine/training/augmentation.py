"""Training books as they might arrive: with inputs missing, blank or junk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from imagine.features.inputs import COVER_BLOCKS, Inputs, present
from imagine.model.gate import allowed_branches
from imagine.model.labels import Labels

# How often each thing befalls a text: nothing, cut to its title, lost, swapped for junk.
_TEXT_ODDS = torch.tensor([0.66, 0.1, 0.16, 0.08])
# And a cover: nothing, lost, swapped for a picture that is no cover, swapped for another book's.
_COVER_ODDS = torch.tensor([0.8, 0.1, 0.07, 0.03])
_NAME_LOSS = 0.15
_NAME_LOSS_WITHOUT_TEXT = 0.6


@dataclass
class Pool:
    """Labelled books, ready for the network."""

    inputs: Inputs
    titles: Tensor  # the text block of each bare title
    labels: Labels
    challenged: Tensor  # [books, 2]: people found the cover, or the text, uninformative

    def __len__(self) -> int:
        return len(self.titles)

    def take(self, rows: Tensor) -> "Pool":
        return Pool(self.inputs.take(rows), self.titles[rows], self.labels.take(rows), self.challenged[rows])

    def repeat(self, times: int) -> "Pool":
        return self.take(torch.arange(len(self)).repeat(times))

    @staticmethod
    def join(pools: Sequence["Pool"]) -> "Pool":
        labels = Labels(*(torch.cat(parts) for parts in zip(*(pool.labels for pool in pools), strict=True)))
        titles, challenged = torch.cat([pool.titles for pool in pools]), torch.cat([pool.challenged for pool in pools])
        return Pool(Inputs.join([pool.inputs for pool in pools]), titles, labels, challenged)


class View(NamedTuple):
    inputs: Inputs
    labels: Labels
    junk: Tensor  # [books, 2]: the cover, or the text, is there but says nothing of this book

    @property
    def sound(self) -> Tensor:
        """`[books, 3]`: the branches whose inputs are all good; the paper's subsets D3, D1 and D2."""
        has_cover, has_text = present(self.inputs.cover), present(self.inputs.text)
        cover, text = has_cover & ~self.junk[:, 0], has_text & ~self.junk[:, 1]
        return allowed_branches(cover, text) & allowed_branches(has_cover, has_text)

    def take(self, rows: Tensor) -> "View":
        return View(self.inputs.take(rows), self.labels.take(rows), self.junk[rows])

    def to(self, device: torch.device) -> "View":
        return View(self.inputs.to(device), self.labels.to(device), self.junk.to(device))


def intact(pool: Pool) -> View:
    return View(pool.inputs, pool.labels, pool.challenged)


def damaged(pool: Pool, junk: Inputs) -> View:
    """One random view of each book. No book loses both its cover and its text, but for a few that keep their names."""
    count, blocks = len(pool), pool.inputs._asdict()
    has_cover, has_text = present(pool.inputs.cover), present(pool.inputs.text)
    text_fate = torch.multinomial(_TEXT_ODDS, count, replacement=True)
    names_only = present(pool.inputs.authors) & (torch.rand(count) < 0.2)
    text_fate[((text_fate >= 2) & ~has_cover & ~names_only) | ((text_fate == 1) & ~present(pool.titles))] = 0
    # A book with a cover and a bare title is the cheapest lesson on covers alone.
    text_fate[has_cover & (torch.rand(count) < 0.2)] = 2
    cover_fate = torch.multinomial(_COVER_ODDS, count, replacement=True)
    cover_fate[(text_fate >= 2) | ~has_text | ~has_cover] = 0

    text = blocks["text"] = blocks["text"].clone()
    text[text_fate == 1] = pool.titles[text_fate == 1]
    text[text_fate == 2] = 0
    text[text_fate == 3] = junk.text[_draw(present(junk.text), text_fate == 3)]
    blank, other = _draw(present(junk.cover), cover_fate == 2), _draw(has_cover, cover_fate == 3)
    for name in COVER_BLOCKS:
        block = blocks[name].clone()
        block[cover_fate == 1] = 0
        block[cover_fate == 2] = getattr(junk, name)[blank]
        block[cover_fate == 3] = blocks[name][other]
        blocks[name] = block
    loss = torch.where((text_fate >= 2) & has_cover, _NAME_LOSS_WITHOUT_TEXT, _NAME_LOSS)
    kept = torch.rand(count) >= loss
    blocks["authors"] = blocks["authors"] * kept[:, None]
    blocks["publisher"] = blocks["publisher"] * (kept & (torch.rand(count) >= _NAME_LOSS))[:, None]
    made_junk = torch.stack([cover_fate >= 2, text_fate == 3], 1)
    return View(Inputs(**blocks), pool.labels, made_junk | pool.challenged)


def _draw(candidates: Tensor, wanted: Tensor) -> Tensor:
    rows = candidates.nonzero()[:, 0]
    return rows[torch.randint(max(len(rows), 1), (int(wanted.sum()),))]


def source_blind_weights(view: View, categories: int) -> Tensor:
    """Weights that give every pattern of inputs the same mix of categories, so that a missing blurb is no clue."""
    length = view.inputs.text[:, -1]
    pattern = present(view.inputs.cover) * 3 + (length > 0).long() + (length > 3).long()
    category = view.labels.category
    counts = torch.bincount(pattern * categories + category, minlength=6 * categories).view(6, categories) + 5.0
    overall = torch.bincount(category[~view.labels.partial], minlength=categories) + 5.0
    return ((overall / overall.sum()) / (counts / counts.sum(1, keepdim=True)))[pattern, category]
