"""The outline of a book in a photo: a quadrilateral is fitted to its mask, and straightened."""

import cv2
import numpy as np
from PIL import Image

_SIDE = 384  # of the square that the mask is enlarged to
_AREA = (0.02, 0.85)  # of the picture; a larger book is as good as a flat cover
_THRESHOLDS = (0, 1.5, 3, 4.5)  # logits. A higher one parts the book from clutter that touches it
_CLEAR_OVERLAP, _MIN_OVERLAP = 0.92, 0.75  # of the marked pixels and their quadrilateral


def _quadrilateral(marked: np.ndarray) -> tuple[float, np.ndarray]:
    """The one around the largest marked region, and how well it fits that."""
    contours = cv2.findContours(marked.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    region = max(contours, key=cv2.contourArea, default=None)
    if region is None or cv2.contourArea(region) < _AREA[0] * marked.size or len(hull := cv2.convexHull(region)) < 4:
        return 0, np.zeros((4, 2))
    corners = cv2.approxPolyN(hull, 4).reshape(-1, 2)
    return (len(corners) == 4) * cv2.contourArea(region) / cv2.contourArea(corners), corners


def outline(mask_logits: np.ndarray, image: Image.Image) -> np.ndarray | None:
    """The book's corners, clockwise from its top left, as shares of the picture. None without a clear book."""
    logits = cv2.resize(mask_logits, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
    if (logits > 0).mean() > _AREA[1]:
        return None
    fits = (_quadrilateral(logits > threshold) for threshold in _THRESHOLDS)
    overlap, corners = max(fits, key=lambda fit: min(fit[0], _CLEAR_OVERLAP))
    return _upright(corners / _SIDE * image.size) / image.size if overlap >= _MIN_OVERLAP else None


def _upright(corners: np.ndarray) -> np.ndarray:
    """Clockwise, starting with the side that points most nearly to the right."""
    corners = corners[np.argsort(np.arctan2(*(corners - corners.mean(0)).T[::-1]))]
    sides = np.roll(corners, -1, 0) - corners
    return np.roll(corners, -np.argmax(sides[:, 0] / np.linalg.norm(sides, axis=1).clip(1)), 0)


def straightened(image: Image.Image, corners: np.ndarray) -> Image.Image:
    """The quadrilateral with these corners, as a rectangle."""
    points = (corners * image.size).astype(np.float32)
    top, right, bottom, left = np.linalg.norm(np.roll(points, -1, 0) - points, axis=1)
    size = (max(round((top + bottom) / 2), 1), max(round((left + right) / 2), 1))
    warp = cv2.getPerspectiveTransform(points, np.array([(0, 0), (size[0], 0), size, (0, size[1])], np.float32))
    flat = cv2.warpPerspective(np.asarray(image), warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return Image.fromarray(flat)
