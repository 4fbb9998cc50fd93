"""The large text on a cover, by RapidOCR. Small print costs most of the time and is misread anyway."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from rapidocr import RapidOCR
from rapidocr.ch_ppocr_rec import TextRecInput
from rapidocr.utils.process_img import get_rotate_crop_image

from imagine.config import OcrConfig
from imagine.features.extraction import Look

_MAX_ASPECT = 14  # a longer line is small print, however tall its box
_MIN_SIDE = 32


class Line(NamedTuple):
    text: str
    corners: np.ndarray  # clockwise from the top left, as shares of the cover's width and height


class CoverReader:
    """Reads on one thread, so that several covers, or a cover and the encoders, can run side by side."""

    def __init__(self, config: OcrConfig) -> None:
        self.config = config
        self._engine = RapidOCR(
            params={
                "Global.use_cls": False,
                "Global.log_level": "error",
                "Det.limit_side_len": _MIN_SIDE,
                "Rec.rec_batch_num": 1,  # with the narrow shape below, no line is padded
                "Rec.rec_img_shape": [3, 48, 48],
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            }
        )
        self._detect = self._engine._load_det_model()
        self._recognise = self._engine._load_rec_model()

    def look(self) -> Look:
        """For `look_at`: the lines, joined by spaces."""
        return Look(self.config.model_dump_json(), lambda images: [self.read(image).encode() for image in images])

    def read(self, image: Image.Image) -> str:
        return " ".join(word for line in self.lines(image) for word in line.text.split())

    def lines(self, image: Image.Image) -> list[Line]:
        """From top to bottom."""
        config = self.config
        scale = config.side / max(image.size)
        size = (max(round(image.width * scale), _MIN_SIDE), max(round(image.height * scale), _MIN_SIDE))
        bgr = np.ascontiguousarray(np.asarray(image.resize(size, Image.Resampling.BICUBIC))[:, :, ::-1])
        boxes = self._detect(bgr).boxes
        if boxes is None:
            return []
        crops = [get_rotate_crop_image(bgr, box.astype(np.float32)) for box in boxes]
        large = [
            index
            for index, crop in enumerate(crops)
            if crop.shape[0] >= config.min_line_height * config.side and crop.shape[1] < _MAX_ASPECT * crop.shape[0]
        ]
        tallest = sorted(sorted(large, key=lambda index: -crops[index].shape[0])[: config.max_lines])
        if not tallest:
            return []
        lines = self._recognise(TextRecInput(img=[crops[index] for index in tallest]))
        return [
            Line(text, boxes[index] / size)
            for index, text, score in zip(tallest, lines.txts, lines.scores, strict=True)
            if score >= config.min_confidence
        ]
