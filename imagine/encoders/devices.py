"""The device that the encoders run on, and the number format in which they run fastest there."""

import logging
from functools import cache

import torch

from imagine.environment import Precision, environment
from imagine.errors import InputError

_GPU_BYTES = 2**30


def _check(device: torch.device) -> torch.device:
    """Raises an error unless PyTorch can run on the device, and it has room for the encoders."""
    if device.type != "cpu":
        torch.ones(_GPU_BYTES, dtype=torch.uint8, device=device).max().item()
    return device


@cache
def best_device() -> torch.device:
    """IMAGINE_DEVICE, or else a CUDA or Apple GPU that works, or else the CPU."""
    if asked := environment().device:
        try:
            return _check(torch.device(asked))
        except (RuntimeError, AssertionError) as error:  # a build without CUDA raises the second
            raise InputError(f"IMAGINE_DEVICE cannot be {asked!r}: {str(error).splitlines()[0]}") from error
    if gpu := "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "":
        try:
            return _check(torch.device(gpu))
        except RuntimeError as error:
            logging.getLogger("imagine").warning("Using the CPU, because the GPU fails: %s", str(error).splitlines()[0])
    return torch.device("cpu")


def has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and any(map(torch.cpu.get_capabilities().get, ("amx_bf16", "avx512_bf16")))


def best_precision(device: torch.device) -> Precision:
    """For prediction: IMAGINE_PRECISION, or else int8 on a CPU, bf16 on a GPU that has it, and fp32 on any other."""
    asked = environment().precision
    if device.type == "cpu":
        return asked or "int8"
    return asked if asked and asked != "int8" else "bf16" if has_bf16(device) else "fp32"


def mixed_precision(device: torch.device) -> torch.autocast:
    """For training: bf16 arithmetic on fp32 weights, where the hardware has it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=environment().precision != "fp32" and has_bf16(device))
