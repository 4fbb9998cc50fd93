"""Covers pasted on pictures, as if photographed. This shares no code with the photos that the book finder was trained on."""

import random
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from imagine.books.book import Cover
from imagine.books.images import encode_image, open_cover


def photographed(covers: Sequence[Cover], backgrounds: Path) -> list[bytes]:
    """Each at 40 to 75% of the frame's height, tilted by up to 20 degrees, with a shadow, as a JPEG."""
    rng, pictures = random.Random(0), [Image.open(file).convert("RGB") for file in sorted(backgrounds.iterdir())]
    photos = []
    for cover in covers:
        size = rng.choice([(800, 600), (600, 800)])
        photo, height = ImageOps.fit(rng.choice(pictures), size), round(size[1] * rng.uniform(0.4, 0.75))
        book = ImageOps.contain(open_cover(cover), (round(0.7 * size[0]), height)).convert("RGBA")
        book = book.rotate(rng.uniform(-20, 20), Image.Resampling.BICUBIC, expand=True)
        left, top = (round((frame - own) * rng.uniform(0.2, 0.8)) for frame, own in zip(size, book.size, strict=True))
        shadow = ImageOps.expand(book.getchannel("A"), 20).filter(ImageFilter.GaussianBlur(8)).point(lambda v: v // 2)
        photo.paste("black", (left - 14, top - 12), shadow)
        photo.paste(book, (left, top), book)
        photos.append(encode_image(ImageEnhance.Brightness(photo).enhance(rng.uniform(0.8, 1.1))))
    return photos
