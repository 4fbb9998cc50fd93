"""The large text on a cover, by RapidOCR. Small print costs most of the time and is misread anyway."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from rapidocr import RapidOCR
from rapidocr.utils.process_img import get_rotate_crop_image

from imagine.config import OcrConfig

_MIN_SIDE = 32
_PARAMETERS = {
    "Global.use_cls": False,
    "Global.use_preprocess_img": False,
    "Global.use_vertical_padding": False,
    "Global.log_level": "error",
    "Det.limit_side_len": _MIN_SIDE,
    "Rec.rec_batch_num": 1,  # with the narrow shape below, no line is padded
    "Rec.rec_img_shape": [3, 48, 48],
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
}


class Line(NamedTuple):
    text: str
    corners: np.ndarray  # clockwise from the top left, as shares of the cover's width and height


class Ocr:
    """Runs on one thread, so that several covers, or a cover and the encoders, can run side by side."""

    def __init__(self, config: OcrConfig) -> None:
        self.config = config
        self._engine = RapidOCR(params=_PARAMETERS | {"Global.use_rec": False})

    def text(self, image: Image.Image) -> str:
        return " ".join(word for line in self.lines(image) for word in line.text.split())

    def lines(self, image: Image.Image) -> list[Line]:
        """From top to bottom."""
        config = self.config
        scale = config.side / max(image.size)
        size = (max(round(image.width * scale), _MIN_SIDE), max(round(image.height * scale), _MIN_SIDE))
        bgr = np.ascontiguousarray(np.asarray(image.resize(size, Image.Resampling.BICUBIC))[:, :, ::-1])
        boxes = self._engine(bgr).boxes
        if boxes is None:
            return []
        crops = [get_rotate_crop_image(bgr, box.astype(np.float32)) for box in boxes]
        large = [
            index
            for index, (height, width, _) in enumerate(crop.shape for crop in crops)
            if height >= config.min_line_height * config.side and width < config.max_line_aspect * height
        ]
        tallest = sorted(sorted(large, key=lambda index: -crops[index].shape[0])[: config.max_lines])
        if not tallest:
            return []
        lines = self._engine.recognize_txt([crops[index] for index in tallest])
        return [
            Line(text, boxes[index] / size)
            for index, text, score in zip(tallest, lines.txts, lines.scores, strict=True)
            if score >= config.min_confidence
        ]
