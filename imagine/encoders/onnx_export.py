"""Writing a PyTorch network as an ONNX graph whose linear layers multiply in int8."""

import logging
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim
from torch.onnx.ops import symbolic
from transformers.activations import GELUTanh

from imagine.encoders.onnx_runtime import NARROWEST


class Int8Linear(nn.Module):
    """For export only. Each token has a scale of its own: one for all, as the runtimes' own quantisers use, is ruined by a few huge tokens."""

    weight: Tensor
    scales: Tensor

    def __init__(self, layer: nn.Linear, weight_steps: int) -> None:
        super().__init__()
        scales = layer.weight.detach().abs().amax(1).clamp(min=1e-12) / weight_steps
        self.register_buffer("weight", (layer.weight.detach().T / scales).round().char().contiguous())
        self.register_buffer("scales", scales)
        self.bias = layer.bias

    def forward(self, tokens: Tensor) -> Tensor:
        step = torch.maximum(tokens.amax(-1, keepdim=True), -tokens.amin(-1, keepdim=True)).clamp(min=1e-8) / 127
        one, middle = torch.tensor(1.0), torch.tensor(128, dtype=torch.uint8)
        rounded = symbolic("QuantizeLinear", (tokens / step, one, middle), dtype=torch.uint8, shape=tokens.shape)
        products = step * symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (rounded, self.weight, one, self.scales, middle),
            dtype=torch.float32,
            shape=(*tokens.shape[:-1], len(self.scales)),
            version=1,
        )
        return products if self.bias is None else products + self.bias


def export(network: nn.Module, example: Tensor, any_length: bool, weight_steps: int, path: Path) -> None:
    """Changes `network`. With `any_length`, the second axis of its input may differ from the example's."""
    for name, layer in list(network.named_modules()):
        reads_own_weights = isinstance(network.get_submodule(name.rpartition(".")[0]), nn.MultiheadAttention)
        if isinstance(layer, nn.Linear) and min(layer.weight.shape) >= NARROWEST and not reads_own_weights:
            network.set_submodule(name, Int8Linear(layer, weight_steps))
        elif isinstance(layer, GELUTanh):  # on a CPU the exact function is faster than this approximation of it
            network.set_submodule(name, nn.GELU())
    for library in ("torch.onnx", "onnxscript"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        shapes = ({1: Dim.DYNAMIC},) if any_length else None
        torch.onnx.export(network.eval(), (example,), path, dynamic_shapes=shapes, opset_version=23, verbose=False)
