"""What a bundle remembers of its corpus, for retraining: the mean features of groups of like books.

No text or image can be had back from these. With the spread within the groups, they give made-up books on
which a retrained model is held to its parent's answers.
"""

import torch
from sklearn.cluster import MiniBatchKMeans
from torch import Tensor

from imagine.features.inputs import Inputs, present
from imagine.model.bundle import Tensors, prefixed, section
from imagine.model.labels import Labels
from imagine.training.augmentation import Pool

_GROUPS, _MIN_GROUP, _JUNK_KEPT = 1200, 4, 400
_BLOCKS = (*Inputs._fields, "titles")


def summarise(pool: Pool, junk: Inputs, seed: int) -> Tensors:
    labels = pool.labels
    text = torch.nn.functional.normalize(pool.inputs.text - pool.inputs.text.mean(0), dim=1)
    projection = torch.randn(text.shape[1], 32) / 32**0.5
    points = torch.cat([labels.genres, 2 * labels.category[:, None], 2 * labels.partial[:, None], text @ projection], 1)
    groups = max(min(_GROUPS, len(pool) // (2 * _MIN_GROUP)), 1)
    group = torch.from_numpy(
        MiniBatchKMeans(groups, init="random", n_init=1, random_state=seed, batch_size=4096).fit_predict(points.numpy())
    ).long()
    size = torch.bincount(group, minlength=groups)
    kept = size >= min(_MIN_GROUP, int(size.max()))
    memory = {"size": size[kept].float()} | prefixed("junk", junk.take(slice(_JUNK_KEPT))._asdict())
    for name, block in zip(_BLOCKS, (*pool.inputs, pool.titles), strict=True):
        there = present(block)
        members = torch.bincount(group[there], minlength=groups)
        mean = torch.zeros(groups, block.shape[1]).index_add_(0, group, block) / members.clamp(min=1)[:, None]
        mean[members < 2] = 0  # the mean of one book would be that book
        residual = (block - mean[group])[there & (members[group] >= 2)]
        rank = min(24, *residual.shape)
        _, values, directions = (
            torch.svd_lowrank(residual, rank) if rank else (None, torch.zeros(0), torch.zeros(block.shape[1], 0))
        )
        memory |= {
            f"mean.{name}": mean[kept],
            f"share.{name}": (members / size.clamp(min=1) * (members >= 2))[kept],
            f"spread.{name}": (directions * values).T / max(len(residual), 1) ** 0.5,
        }
    return memory


def remembered_junk(memory: Tensors) -> Inputs:
    return Inputs(**section("junk", memory))


def recall(memory: Tensors, count: int, genres: int) -> Pool:
    """Made-up books like the corpus's, with no labels yet."""
    group = torch.multinomial(memory["size"], count, replacement=True)
    blocks: dict[str, Tensor] = {}
    luck = {name: torch.rand(count) for name in _BLOCKS}
    for name in _BLOCKS:
        mean, spread = memory[f"mean.{name}"][group], memory[f"spread.{name}"]
        block = mean + torch.randn(count, len(spread)) @ spread
        block[:, -1] = mean[:, -1]
        draw = luck["cover" if name.startswith("cover") else name]
        blocks[name] = block * (draw < memory[f"share.{name}"][group])[:, None]
    titles = blocks.pop("titles")
    no = torch.zeros(count, dtype=torch.bool)
    return Pool(Inputs(**blocks), titles, Labels(no.long(), torch.zeros(count, genres), no), torch.stack([no, no], 1))
