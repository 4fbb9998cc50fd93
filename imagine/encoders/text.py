"""Text as a vector, from a transformers encoder whose upper layers are fine-tuned (paper, III-F2 and F3).

The frozen lower layers give the same states in every epoch, so training computes them once. Their states already
carry each word's context, so the upper layers can skip filler words, which nearly halves their cost.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Literal

import torch
from torch import Tensor

from imagine.config import TextConfig
from imagine.encoders import worker_pool
from imagine.encoders.devices import best_device, best_precision
from imagine.encoders.onnx_runtime import NARROWEST
from imagine.encoders.pretrained import files_identity, locate, pinned
from imagine.encoders.text_int8 import Int8TextLayers
from imagine.encoders.text_layers import BATCH_TOKENS, LAYER_LISTS, TextLayers, batches_by_length
from imagine.encoders.tokenizer import load_tokenizer
from imagine.files import digest


class TextEncoder:
    """`identity` is a digest of `tuned_weights`. Without those, it is the pretrained encoder."""

    def __init__(
        self,
        config: TextConfig,
        tuned_weights: Mapping[str, Tensor] | None = None,
        identity: str = "",
        pooling: Literal["mean", "first"] = "mean",
    ) -> None:
        self.pooling = pooling
        self._folder = locate(config)
        self.config, self.device = pinned(config, self._folder), best_device()
        self.tuned_weights, self.identity = dict(tuned_weights or {}), identity
        self._files = files_identity(self._folder)
        self._architecture = json.loads((self._folder / "config.json").read_bytes())
        self.width: int = self._architecture.get("hidden_size") or self.layers.network.config.hidden_size

    @property
    def cache_name(self) -> str:
        return self.config.model_dump_json() + self.identity + self.pooling

    def _load_layers(self) -> TextLayers:
        return TextLayers(self._folder, self.config, self.tuned_weights)

    @cached_property
    def layers(self) -> TextLayers:
        """In PyTorch, as training needs them."""
        return self._load_layers().to(self.device)

    @cached_property
    def runtime(self) -> TextLayers | Int8TextLayers:
        """The layers as prediction runs them."""
        convertible = self.config.frozen_layers and self._architecture["model_type"] in LAYER_LISTS
        if convertible and self.width >= NARROWEST and best_precision(self.device) == "int8":
            return Int8TextLayers(f"{self._files} {self.config.frozen_layers}", self.identity, self._load_layers)
        return self.layers

    def after_tuning(self) -> TextEncoder:
        """The encoder that has the present weights of `layers`."""
        weights = self.layers.tuned_weights()
        return TextEncoder(self.config, weights, digest(*(weight.numpy().tobytes() for weight in weights.values())))

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        limit = self.config.max_tokens
        tokenizer, _ = load_tokenizer(self._folder, self._files, limit)
        return [tokenizer.encode(self.config.prefix + text[: 20 * limit]).ids for text in texts]

    @cached_property
    def _filler(self) -> set[int]:
        tokenizer, unknown = load_tokenizer(self._folder, self._files, self.config.max_tokens)
        words = (
            form for word in self.config.filler.split() for form in (word, word.title(), f" {word}", f" {word.title()}")
        )
        pieces = (tokenizer.encode(word, add_special_tokens=False).ids for word in words)
        return {ids[0] for ids in pieces if len(ids) == 1 and ids[0] != unknown}

    def _kept_positions(self, ids: list[int]) -> list[int]:
        config = self.config
        keep_all = len(ids) <= config.short_text_tokens or not (config.drop_filler and config.frozen_layers)
        return [position for position, token in enumerate(ids) if keep_all or token not in self._filler] or [0]

    def frozen_states(self, tokens: Sequence[list[int]], for_training: bool = False) -> list[Tensor]:
        """What the tuned layers read of each text."""
        states = (self.layers if for_training else self.runtime).frozen_states(tokens)
        return [state[self._kept_positions(ids)] for state, ids in zip(states, tokens, strict=True)]

    def token_states(self, texts: Sequence[str]) -> list[Tensor]:
        """The last layer for each text, without pooling."""
        return [state.half() for state in self.runtime.last_states(self.frozen_states(self.tokenize(texts)))]

    def pooled(self, states: Sequence[Tensor]) -> Tensor:
        """Each text's vector, from its frozen states."""
        return torch.stack(
            [last.mean(0) if self.pooling == "mean" else last[0] for last in self.runtime.last_states(states)]
        )

    def _vectors(self, tokens: Sequence[list[int]]) -> Tensor:
        return self.pooled(self.frozen_states(tokens))

    def submit(self, texts: Sequence[str], other_tasks: int = 0) -> Callable[[], Tensor]:
        """Start encoding in the worker pool. The result waits for the vectors; an empty text's is zeros."""
        rows = [row for row, text in enumerate(texts) if text]
        tokens = self.tokenize([texts[row] for row in rows])
        batched = not rows or isinstance(self.runtime, TextLayers)
        batches = list(batches_by_length(list(map(len, tokens)), BATCH_TOKENS if batched else 0))
        tasks = [partial(self._vectors, [tokens[index] for index in batch]) for batch in batches]
        futures = worker_pool.submit(tasks, other_tasks)

        def result() -> Tensor:
            vectors = torch.zeros(len(texts), self.width)
            for batch, future in zip(batches, futures, strict=True):
                vectors[[rows[index] for index in batch]] = future.result()
            return vectors

        return result


class SharedLayersEncoder(TextEncoder):
    """Versions of one encoder, with their vectors side by side. The frozen layers, which they share, run once."""

    def __init__(self, versions: Sequence[TextEncoder]) -> None:
        super().__init__(versions[0].config, identity=digest(*(version.cache_name for version in versions)))
        self.versions, self.width = versions, sum(version.width for version in versions)

    @cached_property
    def runtime(self) -> TextLayers | Int8TextLayers:
        return [version.runtime for version in self.versions][0]  # noqa: RUF015 (all load now, and not in the workers)

    def pooled(self, states: Sequence[Tensor]) -> Tensor:
        return torch.cat([version.pooled(states) for version in self.versions], 1)
