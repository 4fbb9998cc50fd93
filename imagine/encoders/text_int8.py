"""The text encoder's layers in int8, for prediction on a CPU."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor, nn

from imagine.encoders.onnx_runtime import Int8Network
from imagine.encoders.text_layers import TextLayers

_EXAMPLE_TOKENS = 9
_FROZEN = WeakValueDictionary[str, Int8Network]()


class _LastStates(nn.Module):
    """A transformers network with one input and one output."""

    def __init__(self, network: Any, input_name: str) -> None:
        super().__init__()
        self.network, self.input_name = network, input_name

    def forward(self, given: Tensor) -> Tensor:
        return self.network(**{self.input_name: given}).last_hidden_state


class Int8TextLayers:
    """As `TextLayers`. All models on one encoder share the converted frozen layers."""

    def __init__(self, key: str, tuned_identity: str, load: Callable[[], TextLayers]) -> None:
        def frozen() -> tuple[nn.Module, Tensor]:
            return _LastStates(load().frozen, "input_ids"), torch.arange(_EXAMPLE_TOKENS)[None]

        def tuned() -> tuple[nn.Module, Tensor]:
            network = load().tuned.network
            return _LastStates(network, "inputs_embeds"), torch.ones(1, _EXAMPLE_TOKENS, network.config.hidden_size)

        self._frozen = _FROZEN[key] = _FROZEN.get(key) or Int8Network(f"frozen {key}", frozen, any_length=True)
        self._tuned = Int8Network(f"tuned {key} {tuned_identity}", tuned, any_length=True)

    def frozen_states(self, tokens: Sequence[list[int]]) -> list[Tensor]:
        return [self._frozen(torch.tensor([ids]))[0] for ids in tokens]

    def last_states(self, states: Sequence[Tensor]) -> list[Tensor]:
        return [self._tuned(state[None].float())[0] for state in states]
