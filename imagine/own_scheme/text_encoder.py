"""The text encoder of an own scheme: several encoders, with their vectors side by side."""

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from imagine.encoders.caption import CaptionEncoder
from imagine.encoders.text import TextEncoder
from imagine.encoders.text_int8 import Int8TextLayers
from imagine.encoders.text_layers import TextLayers
from imagine.files import digest
from imagine.model.manifest import Manifest

CAPTION_BYTES = 160  # in UTF-8, which gives a Chinese text about as many words as an English one

_shared_caption_encoder = functools.cache(CaptionEncoder)


class SchemeTextEncoder(TextEncoder):
    """A vector has a part from each of `versions`, whose shared frozen layers run once, and last the text as a caption.

    That last part is zeros for a text as long as a blurb, where it adds nothing, and without `captions`.
    """

    def __init__(self, versions: Sequence[TextEncoder], base: Manifest, captions: bool) -> None:
        self._cover, self._caption_width = base.config.cover, base.shape.cover
        names = [version.cache_name for version in versions] + [self._cover.model_dump_json() * captions]
        super().__init__(versions[0].config, identity=digest(*names))
        self.versions, self.captions = versions, captions
        self.width = sum(version.width for version in versions) + self._caption_width

    @functools.cached_property
    def runtime(self) -> TextLayers | Int8TextLayers:
        return [version.runtime for version in self.versions][0]  # noqa: RUF015 (all load now, and not in the workers)

    def pooled(self, states: Sequence[Tensor]) -> Tensor:
        parts = [version.pooled(states) for version in self.versions]
        return torch.cat([*parts, torch.zeros(len(states), self._caption_width)], 1)

    def submit(self, texts: Sequence[str], other_tasks: int = 0) -> Callable[[], Tensor]:
        short = [row for row, text in enumerate(texts) if self.captions and 0 < len(text.encode()) <= CAPTION_BYTES]
        others = super().submit(texts, other_tasks + len(short))
        if not short:
            return others
        captions = _shared_caption_encoder(self._cover).submit([texts[row] for row in short], other_tasks + len(texts))

        def result() -> Tensor:
            (vectors := others())[short, -self._caption_width :] = captions()
            return vectors

        return result
