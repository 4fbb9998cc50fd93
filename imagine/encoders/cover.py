"""A cover's picture as a vector, from a frozen timm or transformers backbone (paper, III-F1)."""

import inspect
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from imagine.config import CoverConfig
from imagine.encoders.devices import best_device, best_precision
from imagine.encoders.onnx_runtime import NARROWEST, Int8Network
from imagine.encoders.pretrained import files_identity, load_backbone, locate, pinned
from imagine.errors import ModelError


def _normalisation(folder: Path, network: Any) -> tuple[list[float], list[float]]:
    """The mean and spread of the pixels that the backbone was trained on."""
    if timm := getattr(network, "timm_model", None):
        stated = getattr(network.config, "pretrained_cfg", timm.pretrained_cfg)
        return stated["mean"], stated["std"]
    try:
        stated = json.loads((folder / "preprocessor_config.json").read_bytes())
        return stated["image_mean"], stated["image_std"]
    except (OSError, ValueError, KeyError) as error:
        raise ModelError(f"{folder} needs a preprocessor_config.json with image_mean and image_std.") from error


class Backbone(nn.Module):
    """Reads `[covers, height, width, 3]` bytes."""

    mean: Tensor
    spread: Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = load_backbone(folder).requires_grad_(False)
        for name, values in zip(("mean", "spread"), _normalisation(folder, self.network), strict=True):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1))
        any_size = "interpolate_pos_encoding" in inspect.signature(self.network.forward).parameters
        self.options = {"interpolate_pos_encoding": True} if any_size else {}

    def outputs(self, pixels: Tensor) -> Any:
        scaled = (pixels.permute(0, 3, 1, 2) / 255 - self.mean) / self.spread
        return self.network(pixel_values=scaled.to(self.network.dtype), **self.options)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.outputs(pixels).pooler_output.flatten(1).float()


class CoverEncoder:
    """Only a vision transformer runs in int8. Other backbones have few linear layers, and stay in fp32."""

    def __init__(self, config: CoverConfig) -> None:
        self._folder = folder = locate(config)
        self.config, self.device, self._int8 = pinned(config, folder), best_device(), None
        self.precision, stated = best_precision(self.device), json.loads((folder / "config.json").read_bytes())
        stated = stated.get("vision_config", stated)
        is_transformer = stated.get("model_type") in {"siglip_vision_model", "vit", "dinov2"}
        if self.precision == "int8" and is_transformer and stated.get("hidden_size", NARROWEST) >= NARROWEST:
            example = torch.zeros(1, config.height, config.width, 3, dtype=torch.uint8)
            self._int8 = Int8Network(f"{files_identity(folder)} {example.shape}", lambda: (Backbone(folder), example))

    @cached_property
    def _backbone(self) -> Backbone:
        backbone = Backbone(self._folder).to(self.device)
        backbone.network.to(torch.bfloat16 if self.precision == "bf16" else torch.float32)
        return backbone

    def _pixels(self, images: Sequence[Image.Image]) -> Tensor:
        size = (self.config.width, self.config.height)
        return torch.from_numpy(
            np.stack([np.asarray(image.resize(size, Image.Resampling.BILINEAR)) for image in images])
        )

    def patch_states(self, images: Sequence[Image.Image]) -> Tensor:
        """The backbone's last layer, without pooling."""
        return self._backbone.outputs(self._pixels(images).to(self.device)).last_hidden_state

    def encode(self, images: Sequence[Image.Image]) -> Tensor:
        pixels = self._pixels(images)
        vectors = (
            torch.cat(list(map(self._int8, pixels.split(1)))) if self._int8 else self._backbone(pixels.to(self.device))
        )
        return nn.functional.normalize(vectors, dim=1)
