"""Synthetic photos of books: a cover, tilted and unevenly lit, on a made-up surface."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

_FRAMES = (4 / 3, 3 / 4, 3 / 4, 1, 16 / 9, 9 / 16, 3 / 2, 2 / 3)  # width over height


def _noise(rng: np.random.Generator, size: tuple[int, int], cells: Sequence[Any]) -> np.ndarray:
    """Smooth noise from 0 to 1, `[height, width, 1]`."""
    return cv2.resize(rng.random(cells[::-1], np.float32), size, interpolation=cv2.INTER_CUBIC)[..., None].clip(0, 1)


def surface(rng: np.random.Generator, size: tuple[int, int], pictures: Sequence[np.ndarray]) -> np.ndarray:
    """A plain, grained, blotchy or checked surface, or a part of one of `pictures`; sometimes with clutter on it."""
    kind, (x, y) = rng.integers(9), np.meshgrid(*(np.linspace(0, 1, n, dtype=np.float32) for n in size))
    first = rng.choice(
        [rng.uniform(0, 255, 3), np.full(3, rng.uniform(0, 255)), rng.uniform(60, 230) * np.array([1, 0.7, 0.45])]
    )
    second = first * rng.uniform(0.5, 1.3) if rng.random() < 0.6 else rng.uniform(0, 255, 3)
    if kind in {0, 1, 2, 8}:
        picture = pictures[int(rng.integers(len(pictures)))]
        picture = np.tile(picture, [*rng.integers(2, 6, 2).tolist(), 1]) if rng.random() < 0.2 else picture
        height, width = (np.array(picture.shape[:2]) * rng.uniform(0.5, 0.99)).astype(int) + 1
        top, left = rng.integers(picture.shape[0] - height + 1), rng.integers(picture.shape[1] - width + 1)
        image = cv2.resize(
            np.rot90(picture[top : top + height, left : left + width], int(rng.integers(4))).copy(), size
        )
    else:
        mix: Any
        if kind == 3:
            mix = np.zeros_like(x)[..., None]
        elif kind == 4:
            mix = _noise(rng, size, (rng.integers(2, 5), rng.integers(10, 90))[:: rng.choice([1, -1])])
        elif kind == 5:
            angle, (across, down) = (
                rng.choice([0, rng.uniform(0, 3)]),
                rng.uniform(6, 70) * np.array([1, rng.integers(2)]),
            )
            u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
            mix = (np.sin(across * u) * np.cos(down * v) > rng.choice([0, 0, 0.8]))[..., None]
        else:
            mix = sum(_noise(rng, size, (cells, cells)) for cells in rng.integers(2, [20, 90, 250])) / 3 * 3 - 1
        image = first + mix * (second - first)
    image = np.ascontiguousarray(image, np.float32)
    for _ in range(rng.integers(1, 12) * (rng.random() < 1 / 3)):
        centre, colour = (rng.random(2) * size).astype(int), rng.uniform(0, 255, 3).tolist()
        radii = (rng.uniform(0.01, 0.2, 2) * max(size)).astype(int)
        outline = cv2.ellipse2Poly(
            centre.tolist(), radii.tolist(), int(rng.integers(180)), 0, 360, rng.choice([10, 90]).item()
        )
        cv2.fillConvexPoly(image, np.array(outline), colour)
    return image


def photo_size(rng: np.random.Generator, side: int) -> tuple[int, int]:
    aspect = rng.choice(_FRAMES)
    return (side, round(side / aspect)) if aspect > 1 else (round(side * aspect), side)


def photograph(
    rng: np.random.Generator, cover: np.ndarray, background: np.ndarray, height: float
) -> tuple[np.ndarray, np.ndarray]:
    """The photo, and the mask of the book in it. `height` is the book's, as a share of the frame's."""
    size, unit = background.shape[1::-1], np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    angle = rng.choice([0, rng.normal(0, 0.12), rng.normal(0, 0.12), rng.uniform(-0.6, 0.6)])
    corners = (
        (unit + rng.normal(0, rng.choice([0, 0.06]), (4, 2)))
        * cover.shape[1::-1]
        / cover.shape[0]
        * height
        * size[1]
        / 2
    )
    corners = corners @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners *= min(1, *(0.98 * np.array(size) / np.ptp(corners, axis=0)))
    corners += (size - np.ptp(corners, axis=0)) * rng.beta(2, 2, 2) - corners.min(0)
    if (shrink := 1.5 * height * size[1] / cover.shape[0]) < 1:
        cover = cv2.resize(cover, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    warp = cv2.getPerspectiveTransform(
        ((unit + 1) / 2 * cover.shape[1::-1]).astype(np.float32), corners.astype(np.float32)
    )
    mask = cv2.warpPerspective(np.ones(cover.shape[:2], np.float32), warp, size)
    book = cv2.warpPerspective(cover, warp, size, borderMode=cv2.BORDER_REPLICATE)
    shadow = np.roll(
        cv2.GaussianBlur(mask, (0, 0), max(size) / 80), (rng.normal(0, 0.012, 2) * size).astype(int), (0, 1)
    )
    background = background * (1 - rng.choice([0, rng.uniform(0.2, 0.7)]) * shadow[..., None])
    light = rng.uniform(0.8, 1.1, 3) * (1 - rng.choice([0, rng.uniform(0, 0.35)]) * _noise(rng, size, (3, 3)))
    photo = (background + mask[..., None] * (book - background)) * (light if rng.random() < 0.7 else 1)
    return (photo + rng.uniform(0, 5) * rng.standard_normal(photo.shape, np.float32)).clip(0, 255).astype(
        np.uint8
    ), mask
