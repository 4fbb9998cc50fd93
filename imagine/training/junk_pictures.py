"""Pictures that are no cover: blank pages, gradients, noise, shapes, and scraps of photographs and artwork."""

import random
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from sklearn.datasets import load_sample_images

from imagine.books.book import Cover
from imagine.books.images import encode_image, open_cover


def junk_pictures(count: int, seed: int) -> list[bytes]:
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    photographs = [Image.fromarray(array) for array in load_sample_images().images]

    def colour() -> tuple[int, int, int]:
        grey = rng.choice([0, 128, 200, 240, 255, 255])
        return (
            (grey, grey, grey) if rng.random() < 0.5 else (rng.randrange(256), rng.randrange(256), rng.randrange(256))
        )

    def blank(size: tuple[int, int]) -> Image.Image:
        return Image.new("RGB", size, colour())

    def gradient(size: tuple[int, int]) -> Image.Image:
        mask = rng.choice([Image.linear_gradient, Image.radial_gradient])("L").rotate(rng.choice([0, 90]))
        return Image.composite(blank(size), blank(size), mask.resize(size))

    def static(size: tuple[int, int]) -> Image.Image:
        cells = rng.choice([3, 8, 40, 200])
        image = Image.fromarray(noise.integers(0, 256, (cells, cells, 3), dtype=np.uint8))
        return Image.blend(
            blank(size), image.resize(size, rng.choice(list(Image.Resampling))), rng.choice([0.1, 0.5, 1])
        )

    def shapes(size: tuple[int, int]) -> Image.Image:
        image = blank(size)
        pen = ImageDraw.Draw(image)
        for _ in range(rng.randint(1, 14)):
            x, y = rng.randrange(size[0]), rng.randrange(size[1])
            getattr(pen, rng.choice(["ellipse", "rectangle", "line"]))(
                (x - 30, y - 30, x + rng.randrange(90), y + rng.randrange(90)), colour()
            )
        return image.filter(ImageFilter.GaussianBlur(rng.choice([0, 0, 6])))

    def placeholder(size: tuple[int, int]) -> Image.Image:
        image, words = (
            blank(size),
            rng.choice(["No image\navailable", "No cover", "Image\ncoming\nsoon", "?", "Cover\nnot found"]),
        )
        ImageDraw.Draw(image).text(
            (size[0] / 2, size[1] / 2), words, "grey", anchor="mm", align="center", font_size=rng.randint(16, 30)
        )
        return image

    def photograph(size: tuple[int, int]) -> Image.Image:
        source = rng.choice(photographs)
        side = rng.randint(80, min(source.size))
        x, y = rng.randint(0, source.width - side), rng.randint(0, source.height - side)
        scrap = source.crop((x, y, x + side, y + side)).resize(size)
        return scrap.convert("L").convert("RGB") if rng.random() < 0.2 else scrap

    makers = [blank, photograph, gradient, static, photograph, shapes, placeholder]
    sizes = [(150, 220), (220, 220), (300, 200)]
    return [encode_image(makers[index % len(makers)](rng.choice(sizes))) for index in range(count)]


def artwork_scraps(covers: Sequence[Cover], seed: int) -> list[bytes]:
    """A piece of each cover's middle. Those without lettering stand in for photographs of anything."""
    rng, scraps = random.Random(seed), []
    for image in map(open_cover, covers):
        left, top = rng.uniform(0, 0.3) * image.width, rng.uniform(0.25, 0.45) * image.height
        scraps.append(
            encode_image(image.crop((left, top, left + 0.7 * image.width + 1, top + 0.35 * image.height + 1)))
        )
    return scraps
