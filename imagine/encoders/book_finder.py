"""Finding a book in a photo: a small U-Net marks its pixels, and a quadrilateral is fitted to them."""

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import interpolate

SIDE = 96  # of the square that a picture is stretched to
_WIDTHS = (16, 24, 40, 64, 80)
_MASK_SIDE = 384
_AREA = (0.03, 0.85)  # of the picture; a larger book is as good as a flat cover
_MIN_OVERLAP = 0.9  # of the marked pixels and the quadrilateral
_MAX_DOUBT = 0.1  # undecided pixels, as a share of the marked ones


def _convolution(before: int, after: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())


class BookFinder(nn.Module):
    """For a flat cover it marks the whole picture."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(zip((4, *_WIDTHS), _WIDTHS, strict=False))
        self.down = nn.ModuleList(nn.Sequential(_convolution(a, b, 2), _convolution(b, b)) for a, b in steps)
        self.up = nn.ModuleList(_convolution(a + b, a) for a, b in reversed(steps[1:]))
        self.whole, self.last = nn.Linear(_WIDTHS[-1], _WIDTHS[-1]), nn.Conv2d(_WIDTHS[0], 1, 1)

    def forward(self, pixels: Tensor, aspect: Tensor) -> Tensor:
        """From `[pictures, SIDE, SIDE, 3]` bytes and each picture's width over height, a logit for each 2 x 2 pixels."""
        shape = aspect.log().view(-1, 1, 1, 1).expand(-1, SIDE, SIDE, 1)
        hidden, skips = torch.cat([pixels / 128 - 1, shape], 3).permute(0, 3, 1, 2), []
        for block in self.down:
            skips.append(hidden := block(hidden))
        hidden = hidden + self.whole(hidden.mean((2, 3)))[..., None, None]
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            hidden = block(torch.cat([interpolate(hidden, scale_factor=2), skip], 1))
        return self.last(hidden)[:, 0]

    @torch.no_grad()
    def corners(self, image: Image.Image) -> np.ndarray | None:
        """The book's, clockwise from its top left, as shares of the picture. None for a flat cover, or without a clear book."""
        pixels = torch.from_numpy(np.array(image.resize((SIDE, SIDE), Image.Resampling.BOX)))
        logits = self(pixels[None], torch.tensor([image.width / image.height]))[0].numpy()
        logits = cv2.resize(logits, (_MASK_SIDE, _MASK_SIDE))
        marked = (logits > 0).astype(np.uint8)
        if not _AREA[0] < marked.mean() < _AREA[1] or (np.abs(logits) < 1).sum() > _MAX_DOUBT * marked.sum():
            return None
        outline = max(cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=cv2.contourArea)
        if len(hull := cv2.convexHull(outline)) < 4:
            return None
        corners = cv2.approxPolyN(hull, 4).reshape(-1, 2)
        inside = cv2.fillConvexPoly(np.zeros_like(marked), corners.astype(np.int32), (1,))
        if len(corners) != 4 or (inside & marked).sum() < _MIN_OVERLAP * (inside | marked).sum():
            return None
        return _upright(corners / _MASK_SIDE * image.size) / image.size


def _upright(corners: np.ndarray) -> np.ndarray:
    """Clockwise, starting with the edge that points most nearly to the right."""
    corners = corners[np.argsort(np.arctan2(*(corners - corners.mean(0)).T[::-1]))]
    edges = np.roll(corners, -1, 0) - corners
    return np.roll(corners, -np.argmax(edges[:, 0] / np.linalg.norm(edges, axis=1).clip(1)), 0)


def straightened(image: Image.Image, corners: np.ndarray) -> Image.Image:
    """The quadrilateral with these corners, as a rectangle."""
    points = (corners * image.size).astype(np.float32)
    top, right, bottom, left = np.linalg.norm(np.roll(points, -1, 0) - points, axis=1)
    size = (max(round((top + bottom) / 2), 1), max(round((left + right) / 2), 1))
    warp = cv2.getPerspectiveTransform(points, np.array([(0, 0), (size[0], 0), size, (0, size[1])], np.float32))
    flat = cv2.warpPerspective(np.asarray(image), warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return Image.fromarray(flat)
