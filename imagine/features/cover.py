"""A cover's picture as a vector, from a frozen timm or transformers backbone (paper, III-F1)."""

import inspect
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor

from imagine.config import CoverConfig
from imagine.features.pretrained import best_device, load_backbone, locate, revision_of


class CoverEncoder:
    def __init__(self, config: CoverConfig) -> None:
        folder = locate(config)
        self.config = config.model_copy(update={"revision": revision_of(folder) or config.revision})
        self.device = best_device()
        self.network = load_backbone(folder).requires_grad_(False).to(self.device)
        processor = AutoImageProcessor.from_pretrained(folder)
        timm = getattr(processor, "data_config", None)
        mean, std = (timm["mean"], timm["std"]) if timm else (processor.image_mean, processor.image_std)
        self._mean, self._std = (torch.tensor(v, device=self.device).view(3, 1, 1) for v in (mean, std))
        any_size = "interpolate_pos_encoding" in inspect.signature(self.network.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if any_size else {}

    def pixels(self, images: Sequence[Image.Image]) -> torch.Tensor:
        size = (self.config.width, self.config.height)
        batch = np.stack([np.asarray(image.resize(size, Image.Resampling.BILINEAR)) for image in images])
        return (torch.from_numpy(batch).to(self.device).permute(0, 3, 1, 2) / 255 - self._mean) / self._std

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        pooled = self.network(pixel_values=pixels, **self._options).pooler_output
        return torch.nn.functional.normalize(pooled.flatten(1), dim=1)

    @torch.no_grad()
    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        return self.forward(self.pixels(images)).cpu().numpy()
