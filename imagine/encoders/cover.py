"""A cover's picture as a vector, from a frozen timm or transformers backbone (paper, III-F1)."""

import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from imagine.config import CoverConfig
from imagine.encoders.precision import in_best_precision
from imagine.encoders.pretrained import best_device, load_backbone, locate, pinned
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


class CoverEncoder:
    def __init__(self, config: CoverConfig) -> None:
        folder = locate(config)
        self.config = pinned(config, folder)
        self.device = best_device()
        network = load_backbone(folder).requires_grad_(False)
        mean, std = _normalisation(folder, network)
        self._mean, self._std = (torch.tensor(v, device=self.device).view(3, 1, 1) for v in (mean, std))
        any_size = "interpolate_pos_encoding" in inspect.signature(network.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if any_size else {}
        self.network = in_best_precision(network, self.device)

    @torch.no_grad()
    def run(self, images: Sequence[Image.Image]) -> Any:
        """The backbone's output."""
        size = (self.config.width, self.config.height)
        batch = np.stack([np.asarray(image.resize(size, Image.Resampling.BILINEAR)) for image in images])
        pixels = (torch.from_numpy(batch).to(self.device).permute(0, 3, 1, 2) / 255 - self._mean) / self._std
        return self.network(pixel_values=pixels.to(next(self.network.parameters()).dtype), **self._options)

    def encode(self, images: Sequence[Image.Image]) -> torch.Tensor:
        return torch.nn.functional.normalize(self.run(images).pooler_output.flatten(1).float(), dim=1)
