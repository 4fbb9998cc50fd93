"""The number format in which a frozen encoder runs fastest on this processor."""

import torch
from torch import Tensor, nn
from transformers.activations import GELUTanh

from imagine.environment import Precision, environment

_NARROWEST = 512  # a narrower layer gains less from int8 than the rounding costs
_WEIGHT_STEPS = 63  # seven bits: without VNNI, sums of two products must fit in 16


def best_precision(device: torch.device) -> Precision:
    """IMAGINE_PRECISION, or else bf16 where the hardware has it, int8 on other x86 processors, and fp32 on the rest."""
    if asked := environment().precision:
        return asked
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    has = torch.cpu.get_capabilities()
    return "bf16" if has.get("amx_bf16") or has.get("avx512_bf16") else "int8" if has.get("avx2") else "fp32"


def mixed_precision(device: torch.device) -> torch.autocast:
    """For training: bf16 arithmetic on fp32 weights, where the hardware has it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=best_precision(device) == "bf16")


def in_best_precision(network: nn.Module, device: torch.device) -> nn.Module:
    precision = best_precision(device)
    if precision == "int8" and device.type == "cpu":
        for name in [name for name, _ in network.named_modules()]:
            if _gains_from_int8(layer := network.get_submodule(name)):
                network.set_submodule(name, Int8Linear(layer))
            elif isinstance(layer, GELUTanh):  # on a CPU the exact function is faster than this approximation of it
                network.set_submodule(name, nn.GELU())
        for weight in network.parameters():  # releases the memory-mapped file of float weights
            weight.data = weight.data.clone()
    return network.to(device, torch.bfloat16 if precision == "bf16" else torch.float32)


def _gains_from_int8(layer: nn.Module) -> bool:
    return type(layer) is nn.Linear and min(layer.weight.shape) >= _NARROWEST


class Int8Linear(nn.Module):
    """Each token has a scale of its own. PyTorch's dynamic layer has one for all, which a few huge tokens ruin."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        assert isinstance(layer, nn.Linear)
        self.scales = layer.weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_STEPS
        self.packed = torch.ops.onednn.qlinear_prepack((layer.weight / self.scales[:, None]).round().char(), None)
        self.zeros = torch.zeros(layer.out_features, dtype=torch.long)
        self.bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach().clone()

    def forward(self, tokens: Tensor) -> Tensor:
        step = torch.maximum(tokens.amax(-1, keepdim=True), -tokens.amin(-1, keepdim=True)).clamp_(min=1e-8) / 127
        rounded = (tokens / step).add_(128.5).short().byte()  # by way of int16, the cast is vectorised
        products = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, products, step, out=products)
