"""Training the book finder on synthetic photos: `python -m imagine.training.book_finder OUT.safetensors TABLE...`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from sklearn.datasets import load_sample_images
from torch.nn.functional import binary_cross_entropy_with_logits

from imagine.books.book import Cover
from imagine.books.book_file import BookFile
from imagine.books.images import open_cover
from imagine.encoders.book_finder import SIDE, BookFinder
from imagine.encoders.devices import mixed_precision
from imagine.progress import track
from imagine.training.optimisation import linear_schedule, take_step
from imagine.training.synthetic_photos import photo_size, photograph, surface

_BATCH, _FLAT_SHARE, _PHOTO_SIDE = 32, 0.3, 128


def train_book_finder(covers: Sequence[Cover], steps: int = 4000) -> BookFinder:
    rng, images = np.random.default_rng(0), [np.asarray(open_cover(cover, 160)) for cover in covers]
    artwork = [image[len(image) // 4 : -len(image) // 4] for image in images]  # mostly without lettering
    pictures = artwork + load_sample_images().images * (len(images) // 8 + 1)

    def example() -> tuple[np.ndarray, np.ndarray, float]:
        picture = images[rng.integers(len(images))]
        if rng.random() < _FLAT_SHARE:
            picture, mask = picture[:, :: rng.choice([1, -1]), rng.permutation(3)].copy(), np.ones((1, 1), np.float32)
        else:
            background = surface(rng, photo_size(rng, _PHOTO_SIDE), pictures)
            picture, mask = photograph(rng, picture, background, rng.uniform(0.25, 0.95))
        small, mask = (
            cv2.resize(x, (n, n), interpolation=cv2.INTER_AREA) for x, n in ((picture, SIDE), (mask, SIDE // 2))
        )
        return small, mask, picture.shape[1] / picture.shape[0]

    torch.manual_seed(0)
    finder = BookFinder()
    schedule = linear_schedule(torch.optim.AdamW(finder.parameters(), 4e-3, weight_decay=0.05, fused=True), steps)
    for _ in track(range(steps), "Training the book finder", steps):
        pixels, masks, aspects = (
            torch.from_numpy(np.stack(x)) for x in zip(*(example() for _ in range(_BATCH)), strict=True)
        )
        with mixed_precision(pixels.device):
            logits = finder(pixels, aspects.float())
        take_step(schedule, binary_cross_entropy_with_logits(logits.float(), masks))
    return finder.eval()


if __name__ == "__main__":
    books = (row.book for table in sys.argv[2:] for row in BookFile(Path(table)))
    save_file(train_book_finder([book.cover for book in books if book.cover]).state_dict(), sys.argv[1])
