"""A short text as a vector in the space of the covers' vectors, from the text tower of the SigLIP cover encoder."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn

from imagine.config import CoverConfig
from imagine.encoders import worker_pool
from imagine.encoders.devices import best_device, best_precision
from imagine.encoders.onnx_runtime import Int8Network
from imagine.encoders.pretrained import files_identity, import_transformers, locate
from imagine.encoders.tokenizer import load_tokenizer

_TOKENS, _PADDING = 64, 0  # the tower was trained on texts padded to this length, and fails on shorter ones
_TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"


class _TextTower(nn.Module):
    """Reads `[texts, tokens, width]` rows of the token table. That table is most of the tower's size, and stays on disk."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = import_transformers().SiglipTextModel.from_pretrained(folder, dtype=torch.float32).eval()
        self.network.requires_grad_(False).embeddings.token_embedding = None

    def forward(self, tokens: Tensor) -> Tensor:
        network = self.network
        states = network.encoder(inputs_embeds=tokens + network.embeddings.position_embedding.weight).last_hidden_state
        return network.head(network.final_layer_norm(states[:, -1]))


class CaptionEncoder:
    def __init__(self, config: CoverConfig) -> None:
        self._folder, self._device = locate(config), best_device()
        self._files = files_identity(self._folder)
        self._table = safe_open(self._folder / "model.safetensors", "pt").get_tensor(_TOKEN_TABLE)

    @cached_property
    def _tower(self) -> Callable[[Tensor], Tensor]:
        if best_precision(self._device) == "int8":
            example = self._table[None, :_TOKENS].clone()
            return Int8Network(f"text tower {self._files}", lambda: (_TextTower(self._folder), example))
        tower = _TextTower(self._folder).to(self._device)
        return lambda tokens: tower(tokens.to(self._device)).cpu()

    def encode(self, texts: Sequence[str]) -> Tensor:
        """The vectors have length 1."""
        (tokenizer, _), tower = load_tokenizer(self._folder, self._files, _TOKENS), self._tower

        def vector(ids: list[int]) -> Tensor:
            return tower(self._table[torch.tensor([ids + [_PADDING] * (_TOKENS - len(ids))])])

        futures = worker_pool.submit([partial(vector, tokenizer.encode(t.lower()).ids) for t in texts])
        return nn.functional.normalize(torch.cat([future.result() for future in futures]))
