"""Running an encoder in int8 on ONNX Runtime. It is converted from PyTorch once, and kept beside the downloaded models."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import onnxruntime
import torch
from filelock import FileLock
from huggingface_hub.constants import HF_ASSETS_CACHE
from torch import Tensor, nn

from imagine.files import atomically, digest

NARROWEST = 256  # a narrower layer gains less from int8 than the rounding costs
CONVERTED = Path(HF_ASSETS_CACHE, "imagine")
_GRAPH_VERSION = "1"  # a change to what is exported needs a new one
_GRAPH = "graph.onnx"
_has = torch.cpu.get_capabilities()
# On x86 without VNNI, the sum of two products must fit in 16 bits, which leaves seven for a weight.
_WEIGHT_STEPS = 63 if _has.get("sse2") and not (_has.get("avx512_vnni") or _has.get("avx_vnni")) else 127


@cache
def _temporary_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="imagine-onnx-")


def converted(key: str, write: Callable[[Path], object]) -> Path:
    """The folder that `write` fills, the first time that a machine asks for this `key`."""
    name = digest(_GRAPH_VERSION, str(_WEIGHT_STEPS), key)
    if not (folder := CONVERTED / name).is_dir():
        if not os.access(next(parent for parent in folder.parents if parent.exists()), os.W_OK):
            folder = Path(_temporary_folder().name, name)
        with FileLock(folder.parent / "converting.lock"):
            if not folder.is_dir():
                with atomically(folder) as scratch:
                    scratch.mkdir()
                    write(scratch)
    return folder


class Int8Network:
    """Takes one cover or text at a time, on one thread, so that a book gets the same answer alone and in a table."""

    def __init__(self, key: str, original: Callable[[], tuple[nn.Module, Tensor]], any_length: bool = False) -> None:
        """`original` gives a copy of the PyTorch network, with an example of its input."""

        def write(folder: Path) -> None:
            from imagine.encoders.onnx_export import export

            export(*original(), any_length, _WEIGHT_STEPS, folder / _GRAPH)

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(converted(key, write) / _GRAPH, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, given: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {self._input: given.numpy()})[0])
