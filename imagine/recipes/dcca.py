"""The loss of deep canonical correlation analysis (Andrew et al., 2013), as the cover-and-cover-text paper uses it."""

import torch
from torch import Tensor

_RIDGE = 0.1


def cca_loss(first: Tensor, second: Tensor) -> Tensor:
    """Minus the sum of the canonical correlations between two views of a batch of books."""

    def whitened(view: Tensor) -> Tensor:
        centred = (view - view.mean(0)) / max(len(view) - 1, 1) ** 0.5
        covariance = centred.T @ centred + _RIDGE * torch.eye(view.shape[1], device=view.device)
        return torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), centred.T, upper=False)

    return -torch.linalg.svdvals(whitened(first) @ whitened(second).T).sum()
