"""Training the book finder on synthetic photos: `python -m imagine.training.book_finder OUT.safetensors SCENERY TABLE...`.

SCENERY is a table too. Its pictures give backgrounds.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file
from sklearn.datasets import load_sample_images
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from imagine.books.book import Cover
from imagine.books.book_file import BookFile
from imagine.books.images import encode_image, open_cover
from imagine.config import Config
from imagine.encoders.book_finder import ENCODER, MASK_SIDE, BookFinder
from imagine.encoders.devices import mixed_precision
from imagine.features.cache import FeatureCache
from imagine.features.encoders import Encoders
from imagine.features.extraction import decode_fp16, extract
from imagine.progress import track
from imagine.training.optimisation import linear_schedule, minimise, take_step
from imagine.training.synthetic_photos import photo_size, photograph, surface

_PHOTOS, _FLAT_SHARE, _PHOTO_SIDE = 2400, 0.08, 320
_PHOTOS_TO_TELL = 700  # from flat covers
_BATCH, _STEPS = 24, 1200


def train_book_finder(covers: Sequence[Cover], scenery: Sequence[Cover]) -> BookFinder:
    """Backgrounds are cut from the middle of the pictures of `scenery`, where they have little lettering."""
    rng, finder = np.random.default_rng(0), BookFinder()
    images = (np.asarray(open_cover(picture, _PHOTO_SIDE)) for picture in scenery)
    pictures = [image[len(image) // 6 : -len(image) // 3] for image in images]
    pictures += load_sample_images().images * (len(pictures) // 10 + 1)
    patches, masks, photos = [], [], list[Cover]()
    for _ in track(range(_PHOTOS), "Making photos", _PHOTOS):
        picture, mask = np.asarray(open_cover(covers[int(rng.integers(len(covers)))])), np.ones((1, 1), np.float32)
        if rng.random() > _FLAT_SHARE:
            background = surface(rng, photo_size(rng, _PHOTO_SIDE), pictures)
            picture, mask = photograph(rng, picture, background, rng.uniform(0.25, 0.92))
            photos.append(encode_image(Image.fromarray(picture)))
        patches.append(finder.patches(Image.fromarray(picture)).bfloat16())
        masks.append(torch.from_numpy(cv2.resize(mask, (MASK_SIDE, MASK_SIDE), interpolation=cv2.INTER_AREA)))
    torch.manual_seed(0)
    _fit_mask(finder, torch.cat(patches), torch.stack(masks)[:, None])
    _fit_photo_detector(finder, covers, photos[:_PHOTOS_TO_TELL])
    return finder.eval()


def _fit_mask(finder: BookFinder, patches: Tensor, masks: Tensor) -> None:
    schedule = linear_schedule(torch.optim.AdamW(finder.mask.parameters(), 4e-3, weight_decay=0.1, fused=True), _STEPS)
    for rows in track(torch.randint(len(patches), (_STEPS, _BATCH)), "Learning to mark books", _STEPS):
        with mixed_precision(patches.device):
            logits = finder.mask(patches[rows].float())
        take_step(schedule, binary_cross_entropy_with_logits(logits.float(), masks[rows]))


def _fit_photo_detector(finder: BookFinder, covers: Sequence[Cover], photos: Sequence[Cover]) -> None:
    encoders = Encoders(Config(cover=ENCODER))
    found = (
        extract(each, [encoders.vector_extractor(encoders.cover.encode)], FeatureCache()) for each in (covers, photos)
    )
    flat, others = (
        torch.stack([decode_fp16(blobs[0]).float() for blobs in own if isinstance(blobs, list)]) for own in found
    )

    def loss() -> Tensor:
        errors = softplus(finder.is_photo(flat)).mean() + softplus(-finder.is_photo(others)).mean()
        return errors + 1e-4 * finder.is_photo.weight.square().sum()

    minimise(finder.is_photo.parameters(), loss, steps=100)


if __name__ == "__main__":
    scenes, *books = ([row.book.cover for row in BookFile(Path(table)) if row.book.cover] for table in sys.argv[2:])
    save_file(train_book_finder([cover for table in books for cover in table], scenes).state_dict(), sys.argv[1])
