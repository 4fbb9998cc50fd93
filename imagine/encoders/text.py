"""Text as a vector, from a transformers encoder whose upper layers are fine-tuned (paper, III-F2 and F3).

The frozen lower layers give the same states in every epoch, so training computes them once. Their states already
carry each word's context, so the upper layers can skip filler words, which nearly halves their cost.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer

from imagine.config import TextConfig
from imagine.encoders import worker_pool
from imagine.encoders.pretrained import best_device, load_backbone, locate, pinned
from imagine.errors import ModelError

BATCH_TOKENS = 1024
_LAYER_LISTS = {"modernbert": "layers", **dict.fromkeys(("bert", "mpnet", "roberta", "xlm-roberta"), "encoder.layer")}


def batches_by_length(lengths: Sequence[float], tokens: int, most: int = 32) -> Iterator[list[int]]:
    """Indices in batches that need little padding, each of about `tokens` tokens."""
    batch: list[int] = []
    for index in np.argsort(lengths, kind="stable").tolist():
        if batch and (lengths[index] * (len(batch) + 1) > tokens or len(batch) == most):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class _NoEmbedding(nn.Module):
    def forward(self, inputs_embeds: Tensor, **_: Any) -> Tensor:
        return inputs_embeds


def _with_layers(network: Any, layers: slice) -> Any:
    """A copy of `network` that shares its weights, and runs only some of its layers."""
    part = copy.deepcopy(network, {id(weight): weight for weight in network.parameters()})
    place = _LAYER_LISTS[network.config.model_type]
    part.set_submodule(place, part.get_submodule(place)[layers])
    part.pooler = None
    if layers.start:
        part.embeddings = _NoEmbedding()
    else:
        part.final_norm = nn.Identity()
    return part


def _padded(rows: Sequence[Tensor], device: torch.device) -> tuple[Tensor, Tensor]:
    """The rows as one tensor, and a mask that is 0 on the padding."""
    padded = pad_sequence(list(rows), batch_first=True)
    mask = torch.arange(padded.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
    return padded.to(device), mask.long().to(device)


class TunedLayers(nn.Module):
    """The part of an encoder that training changes. It reads what `TextEncoder.frozen_states` gives."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def token_states(self, states: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Each token's last state, and the padding mask."""
        padded, mask = _padded(states, next(self.parameters()).device)
        given = {"inputs_embeds": padded.float()} if padded.is_floating_point() else {"input_ids": padded}
        return self.network(**given, attention_mask=mask).last_hidden_state, mask

    def forward(self, states: Sequence[Tensor]) -> Tensor:
        hidden, mask = self.token_states(states)
        return (hidden.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class TextEncoder(nn.Module):
    def __init__(self, config: TextConfig) -> None:
        super().__init__()
        folder = locate(config)
        self.config = pinned(config, folder)
        self.device = best_device()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.network = upper = load_backbone(folder).to(self.device)
        self.width: int = self.network.config.hidden_size
        if config.frozen_layers:
            if self.network.config.model_type not in _LAYER_LISTS:
                raise ModelError(f"{config.name} is not a BERT-like encoder; set text.frozen_layers to 0.")
            self.frozen = _with_layers(self.network.requires_grad_(False), slice(config.frozen_layers))
            upper = _with_layers(self.network, slice(config.frozen_layers, None)).requires_grad_(True)
        self.tuned = TunedLayers(upper)
        spellings = [
            space + form for word in config.filler.split() for form in (word, word.title()) for space in ("", " ")
        ]
        pieces = self.tokenizer(spellings or [""], add_special_tokens=False)["input_ids"]
        self._filler = {ids[0] for ids in pieces if len(ids) == 1} - {self.tokenizer.unk_token_id}

    def tuned_weights(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        limit = self.config.max_tokens
        prefixed = [self.config.prefix + text[: 20 * limit] for text in texts]
        return self.tokenizer(prefixed, truncation=True, max_length=limit)["input_ids"]

    @torch.no_grad()
    def frozen_states(self, tokens: Sequence[list[int]]) -> list[Tensor]:
        """What the tuned layers read of each text: the frozen layers' output, or with no frozen layers the tokens."""
        states = [torch.tensor(ids) for ids in tokens]
        for batch in batches_by_length(list(map(len, tokens)), BATCH_TOKENS) if self.config.frozen_layers else ():
            ids, mask = _padded([states[index] for index in batch], self.device)
            hidden = self.frozen(input_ids=ids, attention_mask=mask).last_hidden_state.half().cpu()
            for row, index in enumerate(batch):
                states[index] = hidden[row, self._kept_positions(tokens[index])]
        return states

    def _kept_positions(self, ids: list[int]) -> list[int]:
        keep_all = len(ids) <= self.config.short_text_tokens or not self.config.drop_filler
        kept = [position for position, token in enumerate(ids) if keep_all or token not in self._filler]
        return kept or [0]

    def submit(self, texts: Sequence[str], other_tasks: int = 0) -> Callable[[], Tensor]:
        """Start encoding in the worker pool. The result waits for the vectors; an empty text's is zeros."""
        rows = [row for row, text in enumerate(texts) if text]
        tokens = self.tokenize([texts[row] for row in rows])
        batches = list(batches_by_length(list(map(len, tokens)), BATCH_TOKENS))
        tasks = [partial(self._vectors, [tokens[index] for index in batch]) for batch in batches]
        futures = worker_pool.submit(tasks, other_tasks)

        def result() -> Tensor:
            vectors = torch.zeros(len(texts), self.width)
            for batch, future in zip(batches, futures, strict=True):
                vectors[[rows[index] for index in batch]] = future.result()
            return vectors

        return result

    @torch.no_grad()
    def token_states(self, texts: Sequence[str]) -> list[Tensor]:
        """The last layer for each text, without pooling."""
        states = self.frozen_states(self.tokenize(texts))
        for batch in batches_by_length(list(map(len, states)), BATCH_TOKENS):
            for index, hidden, mask in zip(batch, *self.tuned.token_states([states[k] for k in batch]), strict=True):
                states[index] = hidden[mask.bool()].half().cpu()
        return states

    @torch.no_grad()
    def _vectors(self, tokens: Sequence[list[int]]) -> Tensor:
        return self.tuned(self.frozen_states(tokens)).cpu()
