"""A transformers text encoder in PyTorch, cut into frozen lower layers and upper layers that are fine-tuned."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from imagine.config import TextConfig
from imagine.encoders.pretrained import load_backbone
from imagine.errors import ModelError

BATCH_TOKENS = 1024
LAYER_LISTS = {"modernbert": "layers", **dict.fromkeys(("bert", "mpnet", "roberta", "xlm-roberta"), "encoder.layer")}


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
    place = LAYER_LISTS[network.config.model_type]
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
    """The part of an encoder that training changes. It reads what `TextLayers.frozen_states` gives."""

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


class TextLayers(nn.Module):
    def __init__(self, folder: Path, config: TextConfig, tuned_weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.network = upper = load_backbone(folder)
        self.frozen = None
        if config.frozen_layers:
            if self.network.config.model_type not in LAYER_LISTS:
                raise ModelError(f"{config.name} is not a BERT-like encoder; set text.frozen_layers to 0.")
            self.frozen = _with_layers(self.network.requires_grad_(False), slice(config.frozen_layers))
            upper = _with_layers(self.network, slice(config.frozen_layers, None)).requires_grad_(True)
        self.tuned = TunedLayers(upper)
        shapes = {name: weight.shape for name, weight in self.state_dict().items()}
        if any(shapes.get(name) != weight.shape for name, weight in tuned_weights.items()):
            raise ModelError(f"The model's fine-tuned layers do not fit the encoder {config.name}.")
        self.load_state_dict(tuned_weights, strict=False)

    def tuned_weights(self) -> dict[str, Tensor]:
        return {name: weight.detach().cpu() for name, weight in self.named_parameters() if weight.requires_grad}

    @torch.no_grad()
    def frozen_states(self, tokens: Sequence[list[int]]) -> list[Tensor]:
        """The frozen layers' output for each text, or with no frozen layers its tokens."""
        states = [torch.tensor(ids) for ids in tokens]
        if self.frozen is not None:
            for batch in batches_by_length(list(map(len, tokens)), BATCH_TOKENS):
                ids, mask = _padded([states[index] for index in batch], self.network.device)
                hidden = self.frozen(input_ids=ids, attention_mask=mask).last_hidden_state.half().cpu()
                for row, index in enumerate(batch):
                    states[index] = hidden[row, : len(tokens[index])]
        return states

    @torch.no_grad()
    def last_states(self, states: Sequence[Tensor]) -> list[Tensor]:
        """The tuned layers' output for each text."""
        last = list(states)
        for batch in batches_by_length(list(map(len, states)), BATCH_TOKENS):
            for index, hidden in zip(batch, self.tuned.token_states([states[k] for k in batch])[0], strict=True):
                last[index] = hidden[: len(states[index])].float().cpu()
        return last
