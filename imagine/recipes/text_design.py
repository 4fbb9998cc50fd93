"""The text-design paper's two-level transformer (4.2): one over a word's features, one over a cover's words."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from imagine.config import DesignFeature
from imagine.recipes.input_layers import InputLayer, Projection, Tokens, scattered
from imagine.recipes.typography import feature_widths

_HEADS, _BOOK_LAYERS = 6, 4


class Level(nn.Module):
    """A transformer without positions, read at its class token."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.lead, self.norm = nn.Parameter(torch.zeros(width)), nn.LayerNorm(width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, _HEADS, 2 * width, 0.0, batch_first=True, norm_first=True)
            for _ in range(layers)
        )

    def forward(self, tokens: Tokens) -> Tensor:
        values, mask = tokens.with_class_token(self.lead)
        for layer in self.layers:
            values = layer(values, src_key_padding_mask=~mask)
        return self.norm(values[:, 0])

    def rollout(self, tokens: Tokens) -> Tensor:
        """The share that each token has in the class token (Abnar and Zuidema, 2020)."""
        values, mask = tokens.with_class_token(self.lead)
        itself = flow = torch.eye(mask.shape[1], device=mask.device)
        for layer in self.layers:
            assert isinstance(layer, nn.TransformerEncoderLayer)
            normed = layer.norm1(values)
            flow = (layer.self_attn(normed, normed, normed, ~mask)[1] + itself) / 2 @ flow
            values = layer(values, src_key_padding_mask=~mask)
        return nn.functional.normalize(flow[:, 0, 1:], p=1, dim=1)


class DesignTransformer(InputLayer):
    def __init__(self, width: int, hidden: int, dropout: float, features: Sequence[DesignFeature]) -> None:
        super().__init__()
        self.widths = feature_widths(width)
        self.features = nn.ModuleDict(
            {name: Projection(self.widths[name], hidden, dropout * (name == "meaning")) for name in features}
        )
        self.word, self.book = Level(hidden, 1), Level(hidden, _BOOK_LAYERS)

    def _parts(self, words: Tensor) -> Iterator[tuple[Projection, Tensor]]:
        parts = dict(zip(self.widths, words.split(list(self.widths.values()), 1), strict=True))
        return ((layer, parts[name]) for name, layer in self.features.items())  # type: ignore[misc]

    def fit(self, values: Tensor) -> None:
        for layer, part in self._parts(values):
            layer.fit(part)

    def _by_feature(self, words: Tensor) -> Tokens:
        there = words.new_ones(len(words), 1, dtype=torch.bool)
        return Tokens.join([layer(Tokens(part[:, None], there)) for layer, part in self._parts(words)])

    def forward(self, tokens: Tokens) -> Tokens:
        words = tokens.values[tokens.mask]
        read = self.word(self._by_feature(words)) if len(words) else self.word.lead.expand(0, -1)
        return Tokens(self.book(scattered(read, tokens.mask))[:, None], tokens.mask.any(1, keepdim=True))

    @torch.no_grad()
    def weigh(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """For one cover: each word's share of the attention, and `[words, features]` each feature's share of its word's."""
        features = self._by_feature(words)
        cover = Tokens(self.word(features)[None], features.mask[None, :, 0])
        return self.book.rollout(cover)[0], self.word.rollout(features)
