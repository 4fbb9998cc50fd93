"""Grouping the training covers by their looks."""

import torch
from sklearn.cluster import AgglomerativeClustering
from torch.nn.functional import normalize

from imagine.features.inputs import present
from imagine.model.network import Network
from imagine.training.augmentation import Pool

_GROUP_SIZE = 3
_MOST_COVERS = 9000  # the clustering's memory grows with their square


def _covers(pool: Pool) -> Pool:
    """Partly labelled books are left out: they would pass their gaps on."""
    rows = (present(pool.inputs.cover) & ~pool.labels.partial).nonzero()[:, 0]
    return pool.take(rows[torch.randperm(len(rows))[:_MOST_COVERS]])


def group_count(pool: Pool) -> int:
    return len(_covers(pool)) // _GROUP_SIZE


def fit_lookalikes(network: Network, pool: Pool) -> None:
    if not (groups := network.shape.lookalikes):
        return
    pool, device = _covers(pool), network.thresholds.device
    covers = normalize(pool.inputs.cover[:, :-1] - network.cover_scale.mean.cpu())
    group = torch.from_numpy(AgglomerativeClustering(groups).fit_predict(covers.numpy()))
    member = (group == torch.arange(groups)[:, None]).float()
    network.lookalikes.centres = normalize(member @ covers).to(device)
    network.lookalikes.sizes = member.sum(1).to(device)
    network.lookalikes.shares = (normalize(member, p=1) @ pool.labels.columns(network.grid[0])).to(device)
