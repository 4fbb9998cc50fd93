"""Simple drawn covers: a gradient, a motif, the title, and a line at the foot."""

import math
import random
import textwrap
import unicodedata
from collections.abc import Callable, Sequence

from PIL import Image, ImageColor, ImageDraw

SIZE = (400, 600)
_WIDTH, _HEIGHT = SIZE

Pen = ImageDraw.ImageDraw
Ink = Callable[[int], tuple[int, ...]]  # the cover's ink colour, at an opacity


def _stars(pen: Pen, ink: Ink, rng: random.Random) -> None:
    for _ in range(90):
        pen.circle(
            (rng.randrange(_WIDTH), rng.randrange(_HEIGHT)), rng.choice([0.6, 1, 1.5]), ink(rng.randint(60, 220))
        )


def _orbits(pen: Pen, ink: Ink, rng: random.Random) -> None:
    _stars(pen, ink, rng)
    pen.circle((200, 385), 62, ink(210))
    for radius in (105, 140, 178):
        pen.ellipse((200 - radius, 385 - radius * 0.55, 200 + radius, 385 + radius * 0.55), outline=ink(150), width=2)
        angle = rng.uniform(0, math.tau)
        pen.circle(
            (200 + radius * math.cos(angle), 385 + radius * 0.55 * math.sin(angle)), rng.randint(6, 13), ink(255)
        )


def _skyline(pen: Pen, ink: Ink, rng: random.Random) -> None:
    for left in range(-10, _WIDTH, 38):
        top = rng.randint(360, 460)
        pen.rectangle((left, top, left + 34, _HEIGHT), (0, 0, 0, 150))
        for _ in range(4):
            x, y = left + rng.choice([6, 20]), rng.randrange(top + 10, 510, 14)
            pen.rectangle((x, y, x + 6, y + 8), ink(200))


def _moon(pen: Pen, ink: Ink, rng: random.Random) -> None:
    for radius, opacity in ((120, 18), (95, 30), (70, 235)):
        pen.circle((230, 350), radius, ink(opacity))
    _skyline(pen, ink, rng)


def _waves(pen: Pen, ink: Ink, rng: random.Random) -> None:
    pen.polygon([(200, 270), (200, 385), (275, 385)], ink(230))
    pen.polygon([(140, 393), (280, 393), (255, 420), (165, 420)], ink(255))
    for top in range(410, 500, 28):
        shift = rng.uniform(0, math.tau)
        pen.polygon(
            [(0, _HEIGHT), *((x, top + 8 * math.sin(x / 24 + shift)) for x in range(0, _WIDTH + 1, 4)), SIZE], ink(28)
        )


def _peaks(pen: Pen, ink: Ink, rng: random.Random) -> None:
    for top in (310, 370, 430):
        ridge = ((x, top + (70 if x % 100 else 0) + rng.randint(-25, 25)) for x in range(0, _WIDTH + 1, 50))
        pen.polygon([(0, _HEIGHT), *ridge, SIZE], ink(36))


def _flowers(pen: Pen, ink: Ink, rng: random.Random) -> None:
    for _ in range(13):
        x, y, size = rng.randint(50, 350), rng.randint(300, 470), rng.randint(9, 22)
        for petal in range(5):
            pen.circle(
                (x + size * math.cos(petal * math.tau / 5), y + size * math.sin(petal * math.tau / 5)),
                size * 0.75,
                ink(70),
            )
        pen.circle((x, y), size * 0.4, (255, 244, 200, 255))


def _leaves(pen: Pen, ink: Ink, rng: random.Random) -> None:
    for x in (110, 200, 290):
        top = rng.randint(270, 330)
        pen.line((x, top, x, 500), ink(220), 3)
        for y in range(top, 480, 36):
            pen.ellipse((x - 42, y, x, y + 20), ink(rng.randint(80, 180)))
            pen.ellipse((x, y + 12, x + 42, y + 32), ink(rng.randint(80, 180)))


def _plate(pen: Pen, ink: Ink, rng: random.Random) -> None:
    pen.circle((200, 385), 122, "white", ink(255), 5)
    for _ in range(70):
        angle, reach = rng.uniform(0, math.tau), 84 * rng.random() ** 0.5
        pen.circle(
            (200 + reach * math.cos(angle), 385 + reach * math.sin(angle)),
            rng.randint(7, 15),
            rng.choice(["#d1432b", "#e9a23b", "#5c9440", "#f3d9a4"]),
        )


def _bars(pen: Pen, ink: Ink, rng: random.Random) -> None:
    for step in range(7):
        pen.rectangle((64 + 40 * step, 460 - 22 * step - rng.randint(0, 20), 92 + 40 * step, 490), ink(70 + 25 * step))


_MOTIFS = {
    motif.__name__[1:]: motif for motif in (_orbits, _skyline, _moon, _waves, _peaks, _flowers, _leaves, _plate, _bars)
}


def draw_cover(title: str, foot: str, motif: str, colours: Sequence[str]) -> Image.Image:
    """`colours` are the top and bottom of the background, and the ink."""
    top, bottom, ink = colours
    image = Image.composite(
        Image.new("RGB", SIZE, bottom), Image.new("RGB", SIZE, top), Image.linear_gradient("L").resize(SIZE)
    )
    pen = ImageDraw.Draw(image, "RGBA")
    _MOTIFS[motif](pen, lambda opacity: (*ImageColor.getrgb(ink), opacity), random.Random(title))
    lines = textwrap.wrap(title.upper(), 13 if len(title) < 32 else 18, break_long_words=False)
    size = min(56, 540 // max(map(len, lines)))
    pen.multiline_text(
        (200, 135),
        "\n".join(lines),
        ink,
        anchor="mm",
        align="center",
        spacing=10,
        font_size=size,
        stroke_width=1,
        stroke_fill=ink,
    )
    unaccented = (
        unicodedata.normalize("NFKD", foot).encode("ascii", "ignore").decode()
    )  # the built-in font has no accents
    pen.text((200, 552), unaccented.upper(), ink, anchor="mm", font_size=25)
    return image
