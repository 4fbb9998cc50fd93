"""A word's font style as a vector, from a small network that learns to tell fonts apart (text-design paper, 3.4.1)."""

import random
import string
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont, ImageOps
from safetensors.torch import load, save
from torch import Tensor, nn

from imagine.config import BaselineConfig
from imagine.errors import InputError
from imagine.features.cache import FeatureCache
from imagine.model.bundle import Tensors
from imagine.progress import track

WIDTH = 48
PATCH = (64, 24)
_BATCH = 48


def patch_of(word: Image.Image) -> np.ndarray:
    """Light letters on a dark ground, scaled to one height, then cut or padded to one width."""
    width = max(round(word.width * PATCH[1] / word.height), 1)
    scaled = ImageOps.autocontrast(word).resize((width, PATCH[1]), Image.Resampling.BILINEAR)
    return np.asarray(scaled.crop((0, 0, *PATCH)))


class FontEncoder(nn.Sequential):
    def __init__(self) -> None:
        layers: list[nn.Module] = []
        for before, after, stride in ((1, 16, 2), (16, 32, 1), (32, WIDTH, 2), (WIDTH, WIDTH, 2)):
            layers += [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
        super().__init__(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())

    def encode(self, patches: np.ndarray) -> Tensor:
        return self(torch.from_numpy(patches)[:, None] / 255)


def learn_fonts(baseline: BaselineConfig, cache: FeatureCache) -> Tensors:
    files = sorted(path for path in Path(baseline.fonts).rglob("*") if path.suffix.lower() in {".ttf", ".otf"})
    listing, identity = "\n".join(map(str, files)), f"fonts {baseline.font_steps}"
    return load(cache.map("", identity, [listing], lambda _: [save(_train(_latin(files, baseline), baseline))])[0])


def _latin(files: list[Path], baseline: BaselineConfig) -> list[ImageFont.FreeTypeFont]:
    fonts = []
    for file in files:
        with suppress(OSError):
            font = ImageFont.truetype(file, 28, layout_engine=ImageFont.Layout.BASIC)
            if font.getbbox("a") != font.getbbox("g"):
                fonts.append(font)
    if len(fonts) < 2:
        raise InputError(
            f"{baseline.fonts} has fewer than two fonts. Set baseline.fonts to a folder of .ttf or .otf files."
        )
    return fonts


def _rendered(font: ImageFont.FreeTypeFont, rng: random.Random) -> np.ndarray:
    """A made-up word, as small, loosely boxed and noisy as on a cover."""
    letters = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 7)))
    word, margin = rng.choice([letters, letters.upper(), letters.title()]), rng.randint(1, 7)
    left, top, right, bottom = map(int, font.getbbox(word))
    image = Image.new("L", (right - left + 2 * margin, bottom - top + 2 * margin))
    ImageDraw.Draw(image).text((margin - left, margin - top), word, 255, font)
    shrink = rng.uniform(0.35, 1)
    image = image.resize((max(round(image.width * shrink), 1), max(round(image.height * shrink), 1)))
    noise = np.random.default_rng(rng.getrandbits(32)).normal(40, rng.uniform(0, 15), image.size[::-1])
    return patch_of(Image.fromarray((0.7 * np.asarray(image) + noise).clip(0, 255).astype(np.uint8)))


def _train(fonts: list[ImageFont.FreeTypeFont], baseline: BaselineConfig) -> Tensors:
    torch.manual_seed(0)
    rng, encoder, head, steps = random.Random(0), FontEncoder(), nn.Linear(WIDTH, len(fonts)), baseline.font_steps
    optimizer = torch.optim.AdamW([*encoder.parameters(), *head.parameters()])
    for step in track(range(steps), "Learning fonts", steps):
        chosen = torch.randint(len(fonts), (_BATCH,))
        patches = np.stack([_rendered(fonts[index], rng) for index in chosen.tolist()])
        optimizer.param_groups[0]["lr"] = 1e-2 * (1 - step / steps)
        optimizer.zero_grad()
        nn.functional.cross_entropy(head(encoder.encode(patches)), chosen).backward()
        optimizer.step()
    return encoder.state_dict()
