"""The first layer over each of a baseline's inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from imagine.model.layers import Standardise


class Tokens(NamedTuple):
    values: Tensor  # [books, tokens, width]
    mask: Tensor  # [books, tokens]: False on padding

    @classmethod
    def of(cls, sequences: Sequence[Tensor], width: int, device: torch.device) -> Tokens:
        blank = torch.zeros(1, width)
        values = pad_sequence([part.float() if len(part) else blank for part in sequences], batch_first=True)
        mask = torch.arange(values.shape[1]) < torch.tensor([len(part) for part in sequences])[:, None]
        return cls(values.to(device), mask.to(device))

    @classmethod
    def join(cls, parts: Sequence[Tokens]) -> Tokens:
        return cls(*(torch.cat(field, 1) for field in zip(*parts, strict=True)))

    def with_class_token(self, token: Tensor) -> Tokens:
        """With one token in front, so that attention always has something to attend to."""
        books = len(self.mask)
        return Tokens.join([Tokens(token.expand(books, 1, -1), self.mask.new_ones(books, 1)), self])

    def mean(self) -> Tensor:
        return (self.values * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True).clamp(min=1)


class InputLayer(nn.Module):
    """Tokens of an input in, tokens of the network's width out."""

    def fit(self, values: Tensor) -> None:
        """Learns the scale of the input from `[tokens, width]`."""
        raise NotImplementedError


class Projection(InputLayer):
    def __init__(self, width: int, hidden: int, dropout: float, noise: float = 0) -> None:
        super().__init__()
        self.scale, self.noise = Standardise(width), noise
        self.layers = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, hidden), nn.GELU())

    def fit(self, values: Tensor) -> None:
        self.scale.fit(values)

    def forward(self, tokens: Tokens) -> Tokens:
        scaled = self.scale(tokens.values[tokens.mask], tokens.mask[tokens.mask])
        if self.training and self.noise:
            scaled = scaled + self.noise * torch.randn_like(scaled)
        return scattered(self.layers(scaled), tokens.mask)


def scattered(values: Tensor, mask: Tensor) -> Tokens:
    """The tokens that `mask` picked out, back in their places."""
    return Tokens(values.new_zeros(*mask.shape, values.shape[1]).masked_scatter(mask[..., None], values), mask)
