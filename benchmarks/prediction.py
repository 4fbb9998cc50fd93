"""Prediction beside the paper's stack in plain fp32 PyTorch: `python -m benchmarks.prediction DATA [BOOKS]`.

The peer is Swin-B, XLNet on the blurb and on the cover's text, and RapidOCR at its defaults. Its weights are
random, which takes the same time, and its small classifiers are left out.
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import timm
import torch
from rapidocr import RapidOCR
from transformers import XLNetConfig, XLNetModel

from benchmarks.common import complete, read_books, scratch_home, seconds, spread
from imagine import Book, load_model
from imagine.formats.images import cover_bytes, open_cover
from tests.support.server import Server

SINGLES = 12


class PaperStack:
    def __init__(self) -> None:
        self.ocr, self.tokenize = (
            RapidOCR(params={"Global.log_level": "error"}),
            load_model().bundle.encoders.text.tokenizer,
        )
        self.swin = timm.create_model("swin_base_patch4_window7_224", num_classes=0).eval()
        self.xlnet = XLNetModel(XLNetConfig(d_model=768, n_layer=12, n_head=12, d_inner=3072)).eval()

    @torch.no_grad()
    def run(self, books: Sequence[Book]) -> None:
        for start in range(0, len(books), 8):
            batch = books[start : start + 8]
            images = [open_cover(book.cover) for book in batch]
            self.swin(
                torch.from_numpy(np.stack([image.resize((224, 224)) for image in images])).permute(0, 3, 1, 2) / 255
            )
            for texts in ([book.text for book in batch], [" ".join(self.ocr(image).txts or ()) for image in images]):
                self.xlnet(**self.tokenize(texts, padding=True, truncation=True, max_length=256, return_tensors="pt"))


def main(data: str, count: str = "1000") -> None:
    books, peer, model = complete(read_books(Path(data), "readers-train"))[-int(count) :], PaperStack(), load_model()
    peer.run(books[-1:])
    model.predict(books[-1:])
    with scratch_home() as home, Server(home) as server:
        client = server.wait_for_model().client()
        forms = [
            {"data": {"title": book.title, "blurb": book.blurb}, "files": {"cover": cover_bytes(book.cover)}}
            for book in books[:SINGLES]
        ]
        own = [seconds(lambda form=form: client.post("/api/predict", **form).raise_for_status()) for form in forms]
        memory = psutil.Process(server.process.pid).memory_info().rss / 2**30
    theirs = [seconds(partial(peer.run, [book])) for book in books[:SINGLES]]
    print(
        f"one book through HTTP: {spread(own)}; the peer {spread(theirs)}; {np.median(theirs) / np.median(own):.1f}x; server memory {memory:.2f} GB"
    )
    table, peer_table = seconds(partial(model.predict, books)), seconds(partial(peer.run, books))
    print(f"{len(books):,} books: {table:.0f} s; the peer {peer_table:.0f} s; {peer_table / table:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
