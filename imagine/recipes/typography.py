"""The words on a cover, each with its meaning and its design (text-design paper, 3.3 and 3.4)."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file
from torch import Tensor

from imagine.config import DesignFeature, EncoderConfig
from imagine.encoders.ocr import Ocr
from imagine.encoders.onnx_runtime import converted
from imagine.encoders.pretrained import files_identity, load_backbone, locate
from imagine.encoders.tokenizer import load_tokenizer
from imagine.features.extraction import CoverExtractor
from imagine.model.bundle import Tensors
from imagine.recipes import fonts

MOST_WORDS = 16
_MOST_PIECES, _TABLE = 128, "embeddings.safetensors"
_COLOURS, _COLOUR_STEP = 4, 16
_DESIGN_WIDTHS: dict[DesignFeature, int] = {
    "font": fonts.WIDTH,
    "ink": 3 * _COLOURS,
    "background": 3 * _COLOURS,
    "height": 1,
    "position": 2,
}


class Word(NamedTuple):
    text: str
    box: list[float]  # left, top, right and bottom, as shares of the cover
    ink: list[list[int]]  # the commonest colours, as RGB
    background: list[list[int]]
    patch: np.ndarray


def feature_widths(total: int) -> dict[DesignFeature, int]:
    """The parts of a word's vector, in their order."""
    return {"meaning": total - sum(_DESIGN_WIDTHS.values()), **_DESIGN_WIDTHS}


def find_words(ocr: Ocr, image: Image.Image) -> list[Word]:
    """The tallest words, in reading order. A word gets the share of its line's box that its letters have."""
    words = []
    for line in ocr.lines(image):
        top_left, top_right, bottom_right, bottom_left = line.corners
        for match in re.finditer(r"\S+", line.text):
            shares = np.array(match.span())[:, None] / len(line.text)
            corners = np.vstack([a + shares * (b - a) for a, b in ((top_left, top_right), (bottom_left, bottom_right))])
            box = np.hstack([corners.min(0), corners.max(0)]).clip(0, 1)
            crop = image.crop(tuple((box * (image.size * 2)).round()))
            if min(crop.size) >= 3:
                words.append(_word(match[0], box.tolist(), crop))
    tallest = sorted(range(len(words)), key=lambda index: words[index].box[1] - words[index].box[3])[:MOST_WORDS]
    return [words[index] for index in sorted(tallest)]


def _word(text: str, box: list[float], crop: Image.Image) -> Word:
    """Of a word's two tones, the background is the one that most of its border has."""
    grey, pixels = crop.convert("L"), np.asarray(crop)
    light = np.asarray(grey) > _otsu(np.array(grey.histogram()))
    on_light = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]]).mean() > 0.5
    ink, background = (
        _commonest(pixels[part] if part.any() else pixels[0]) for part in (light != on_light, light == on_light)
    )
    return Word(text, box, ink, background, fonts.patch_of(ImageOps.invert(grey) if on_light else grey))


def _otsu(histogram: np.ndarray) -> int:
    share, mass = np.cumsum(histogram) / histogram.sum(), np.cumsum(histogram * np.arange(256)) / histogram.sum()
    return int(np.argmax((mass[-1] * share - mass) ** 2 / np.maximum(share * (1 - share), 1e-9)))


def _commonest(pixels: np.ndarray) -> list[list[int]]:
    bins, counts = np.unique(np.ravel_multi_index(tuple(pixels.T // _COLOUR_STEP), (256,) * 3), return_counts=True)
    top = np.resize(bins[np.argsort(-counts, kind="stable")], _COLOURS)
    return (np.stack(np.unravel_index(top, (256,) * 3), 1) * _COLOUR_STEP + _COLOUR_STEP // 2).tolist()


def typography_extractor(ocr: Ocr) -> CoverExtractor:
    def packed(words: list[Word]) -> bytes:
        return json.dumps([word[:-1] for word in words]).encode() + b"\n" + b"".join(w.patch.tobytes() for w in words)

    return CoverExtractor(
        f"typography{ocr.config.model_dump_json()}",
        lambda images: [packed(find_words(ocr, image)) for image in images],
    )


def words_of(blob: bytes) -> list[Word]:
    """From what `typography_extractor` gave."""
    head, _, pixels = blob.partition(b"\n")
    patches = np.frombuffer(pixels, np.uint8).reshape(-1, *fonts.PATCH[::-1])
    return [Word._make([*fields, patch]) for fields, patch in zip(json.loads(head), patches, strict=True)]


class WordDescriber:
    """A word's meaning is the mean of its pieces' input embeddings, which like word2vec's know no context."""

    def __init__(self, text: EncoderConfig, font_weights: Tensors) -> None:
        folder = locate(text)
        files = files_identity(folder)

        def write(saved: Path) -> None:
            """So that later starts need not import transformers."""
            save_file({"table": load_backbone(folder).get_input_embeddings().weight.detach()}, saved / _TABLE)

        self._tokenizer, _ = load_tokenizer(folder, files, _MOST_PIECES)
        self._embeddings = load_file(converted(f"word embeddings {files}", write) / _TABLE)["table"]
        self._fonts = fonts.FontEncoder().eval()
        self._fonts.load_state_dict(font_weights)

    @torch.no_grad()
    def describe(self, words: Sequence[Word]) -> Tensor:
        if not words:
            return torch.empty(0, 0)
        pieces = [self._tokenizer.encode(word.text.lower(), add_special_tokens=False).ids for word in words]
        meaning = torch.stack([self._embeddings[ids].sum(0) for ids in pieces])
        boxes = torch.tensor([word.box for word in words])
        parts = [
            torch.nn.functional.normalize(meaning, dim=1),
            self._fonts.encode(np.stack([word.patch for word in words])),
            torch.tensor([[word.ink, word.background] for word in words]).flatten(1) / 255,
            boxes[:, 3:] - boxes[:, 1:2],
            boxes[:, :2],
        ]
        return torch.cat(parts, 1)
