"""Finding a book in a photo. A cover's vector tells a photo from a flat cover; its encoder's lower layers then mark the book."""

from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from imagine.config import CoverConfig
from imagine.encoders.cover import Backbone
from imagine.encoders.onnx_runtime import Int8Network
from imagine.encoders.pretrained import files_identity, locate
from imagine.encoders.quadrilaterals import outline

# The finder was trained on this encoder's features, so it serves only the models that read covers with it.
ENCODER = CoverConfig(name="google/siglip2-base-patch16-224", width=160, height=224)
SIDE, MASK_SIDE = 224, 56  # of the squares that a picture is stretched to, and that its mask is
WIDTH = 768
_LAYERS, _HIDDEN, _PATCHES = 6, 96, 14


class _LowerLayers(Backbone):
    def forward(self, pixels: Tensor) -> Tensor:
        return self.outputs(pixels).last_hidden_state


class BookFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.is_photo = nn.Linear(WIDTH, 1)
        self.mask = nn.Sequential(
            *(nn.BatchNorm2d(WIDTH), nn.Dropout(0.2), nn.Conv2d(WIDTH, _HIDDEN, 1), nn.GELU()),
            *(
                layer
                for _ in range(2)
                for layer in (nn.Conv2d(_HIDDEN, _HIDDEN, 3, padding=1), nn.BatchNorm2d(_HIDDEN), nn.GELU())
            ),
            *(nn.Conv2d(_HIDDEN, (MASK_SIDE // _PATCHES) ** 2, 1), nn.PixelShuffle(MASK_SIDE // _PATCHES)),
        )

    @cached_property
    def _lower_layers(self) -> Int8Network:
        def original() -> tuple[nn.Module, Tensor]:
            backbone = _LowerLayers(folder)
            del backbone.network.encoder.layers[_LAYERS:]
            return backbone, torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8)

        return Int8Network(f"book finder {files_identity(folder := locate(ENCODER))}", original)

    def patches(self, image: Image.Image) -> Tensor:
        """`[1, features, rows, columns]`, as `mask` reads them."""
        pixels = torch.from_numpy(np.array(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)))
        return self._lower_layers(pixels[None]).mT.unflatten(2, (_PATCHES, _PATCHES))

    @torch.no_grad()
    def corners(self, image: Image.Image) -> np.ndarray | None:
        """See `outline`."""
        return outline(self.mask(self.patches(image))[0, 0].numpy(), image)
