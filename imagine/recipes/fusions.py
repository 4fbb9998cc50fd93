"""Four ways to make one vector of several inputs (the IMAGINE paper's Table VI; the attention-fusion paper's Eq. 1)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from imagine.recipes.input_layers import Tokens


class Fuse(nn.Module):
    """In cross-attention the first input asks and the others answer: over tokens, as a softmax over one key is constant."""

    def __init__(self, kind: str, inputs: int, width: int) -> None:
        super().__init__()
        self.kind, self.width = kind, width * (inputs if kind == "concatenation" else 1)
        if kind.endswith("attention"):
            self.attention = nn.MultiheadAttention(width, 1, batch_first=True)
            self.lead = nn.Parameter(torch.zeros(width))

    def forward(self, parts: Sequence[Tokens]) -> Tensor:
        if self.kind == "concatenation":
            return torch.cat([part.mean() for part in parts], 1)
        if self.kind == "addition":
            return torch.stack([part.mean() for part in parts]).sum(0)
        asking, answering = (parts, parts) if self.kind == "self-attention" else (parts[:1], parts[1:] or parts)
        queries, keys = (Tokens.join(side).with_class_token(self.lead) for side in (asking, answering))
        answers, _ = self.attention(queries.values, keys.values, keys.values, ~keys.mask, need_weights=False)
        return Tokens(queries.values + answers, queries.mask).mean()
