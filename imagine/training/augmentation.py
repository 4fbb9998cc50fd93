"""Training books as they might arrive: with inputs missing, blank or junk."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from imagine.batch import Batch
from imagine.features.inputs import Inputs
from imagine.model.gates import allowed_branches
from imagine.model.targets import Targets
from imagine.training.dataset import FeatureDataset

# What happens to a text or a cover, and how often. A text is swapped for its bare title, a cover for another book's.
_KEPT, _SWAPPED, _DROPPED, _JUNK = range(4)
_TEXT_ODDS, _COVER_ODDS = torch.tensor([0.66, 0.1, 0.16, 0.08]), torch.tensor([0.8, 0.03, 0.1, 0.07])
_COVER_ALONE = 0.2  # of books with a cover; more, because the visual branch has few books to learn from
_NAMES_ALONE = 0.2  # of books without a cover whose text would be dropped or junk
_NAMES_DROPPED, _NAMES_DROPPED_WITHOUT_TEXT = 0.15, 0.6


@dataclass
class AugmentedBatch(Batch):
    inputs: Inputs
    targets: Targets
    junk: Tensor  # [books, 2]: the cover, or the text, is there but says nothing of this book

    @property
    def trainable(self) -> Tensor:
        """`[books, 3]`: the branches whose inputs are all there and not junk; the paper's subsets D3, D1 and D2."""
        has_cover, has_text = self.inputs.cover.mask, self.inputs.text.mask
        good = allowed_branches(has_cover & ~self.junk[:, 0], has_text & ~self.junk[:, 1])
        return good & allowed_branches(has_cover, has_text)


def unchanged(dataset: FeatureDataset) -> AugmentedBatch:
    return AugmentedBatch(dataset.inputs, dataset.targets, dataset.flagged_uninformative)


def augment(dataset: FeatureDataset, junk: Inputs, other_language: float = 0) -> AugmentedBatch:
    """One random version of each book. A cover is changed only while the text stays useful.

    `junk` holds junk texts and pictures. `other_language` is the share of texts that lose their word statistics.
    """
    count, inputs = len(dataset), dataset.inputs
    has_cover = inputs.cover.mask

    def chance(share: Tensor | float) -> Tensor:
        return torch.rand(count) < share

    def draw(candidates: Tensor) -> Tensor:
        rows = candidates.nonzero()[:, 0]
        return rows[torch.randint(len(rows), (count,))] if len(rows) else torch.zeros(count, dtype=torch.long)

    text_change, cover_change = (torch.multinomial(odds, count, replacement=True) for odds in (_TEXT_ODDS, _COVER_ODDS))
    text_change[(text_change >= _DROPPED) & ~has_cover & ~chance(_NAMES_ALONE)] = _KEPT
    text_change[(text_change == _SWAPPED) & ~dataset.titles.mask] = _KEPT
    text_change[has_cover & chance(_COVER_ALONE)] = _DROPPED
    cover_change[(text_change >= _DROPPED) | ~inputs.text.mask | ~has_cover] = _KEPT

    text = inputs.text.where(text_change != _SWAPPED, dataset.titles).without_words(chance(other_language))
    text = text.where(text_change != _DROPPED).where(text_change != _JUNK, junk.text[draw(junk.text.mask)])
    covers = inputs.with_covers(cover_change != _SWAPPED, inputs[draw(has_cover)]).with_covers(cover_change != _DROPPED)
    covers = covers.with_covers(cover_change != _JUNK, junk[draw(junk.cover.mask)])
    named = ~chance(torch.where((text_change >= _DROPPED) & has_cover, _NAMES_DROPPED_WITHOUT_TEXT, _NAMES_DROPPED))
    authors, publisher = inputs.authors.where(named), inputs.publisher.where(named & ~chance(_NAMES_DROPPED))
    made_junk = torch.stack([(cover_change == _SWAPPED) | (cover_change == _JUNK), text_change == _JUNK], 1)
    changed = replace(covers, text=text, authors=authors, publisher=publisher)
    return AugmentedBatch(changed, dataset.targets, made_junk | dataset.flagged_uninformative)


def balancing_weights(batch: AugmentedBatch, categories: int) -> Tensor:
    """Weights that give every pattern of inputs the same mix of categories, so that a missing blurb is no clue."""
    text, category = batch.inputs.text, batch.targets.category
    pattern = (
        batch.inputs.cover.mask * 3 + text.mask.long() + (text.log_words[:, 0] > 3).long()
    )  # none, a title, a blurb
    counts = torch.bincount(pattern * categories + category, minlength=6 * categories).view(6, categories) + 5.0
    overall = torch.bincount(category[~batch.targets.partial], minlength=categories) + 5.0
    return ((overall / overall.sum()) / (counts / counts.sum(1, keepdim=True)))[pattern, category]
