"""What an own scheme reads of a book. Each branch has its own view: the visual one has the cover's text for a text."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from imagine.batch import Batch
from imagine.features.encoders import EncodedBooks
from imagine.features.names import author_keys, publisher_keys
from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import TEXTUAL, VISUAL
from imagine.model.bundle import Bundle


@dataclass
class Signals(Batch):
    """A row for each pair of a book and a branch. Vectors are centred and have length 1, or 0 where the input is missing."""

    text: np.ndarray
    names: np.ndarray  # the keys of the authors and the publisher, separated by spaces
    shipped: Tensor  # the shipped model's score for each of its nodes
    tuned: Tensor  # the text by the shipped encoder, which was fine-tuned on genres
    pretrained: Tensor  # the text by that encoder as it was before, which knows all subjects
    own: Tensor  # the text by the layers that were fine-tuned on this scheme, as they gave it; no columns if none were
    caption: Tensor  # a title or another short text, in the space of the covers
    cover: Tensor

    @classmethod
    def of(
        cls,
        encoded: EncodedBooks,
        output: BatchOutput,
        base: Bundle,
        typical_caption: Tensor,
        rows: np.ndarray,
        branches: np.ndarray,
    ) -> Signals:
        """`output` is the shipped model's. An input that it took for junk counts as missing."""
        visual, network, width = branches == VISUAL, base.network, base.manifest.shape.text
        good_cover, good_text = output.inputs.usable[rows].T
        good_cover &= (branches != TEXTUAL) & ~output.inputs.wrong_cover[rows]
        texts = np.array([book.text for book in encoded.books], object)[rows]
        texts = np.where(
            np.where(visual, good_cover, good_text), np.where(visual, output.inputs.cover_text[rows], texts), ""
        )
        has_text, covers = torch.from_numpy(texts != "")[:, None], torch.zeros(len(rows), base.manifest.shape.cover)
        vectors = (
            torch.where(torch.from_numpy(visual)[:, None], encoded.cover_text[rows], encoded.text[rows]) * has_text
        )
        for place, row in enumerate(rows.tolist()):
            if good_cover[place] and (vector := encoded.covers[row].vector) is not None:
                covers[place] = vector - network.cover_scale.mean
        captions = vectors[:, -covers.shape[1] :]
        names = [" ".join(map(str, author_keys(book) + publisher_keys(book))) for book in encoded.books]
        return cls(
            text=texts,
            names=np.array(names, object)[rows],
            shipped=torch.from_numpy(
                output.scores[rows, branches] * output.category_scores[rows][:, output.tree.category]
            ),
            tuned=normalize(vectors[:, :width] - network.text_scale.mean) * has_text,
            pretrained=normalize(normalize(vectors[:, width : 2 * width]) - base.memory["typical.pretrained"])
            * has_text,
            own=vectors[:, 2 * width : -covers.shape[1]],
            caption=normalize(captions - typical_caption) * captions.any(1, keepdim=True),
            cover=normalize(covers),
        )
