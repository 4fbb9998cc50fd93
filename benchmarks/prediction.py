"""Prediction beside the paper's stack in plain fp32 PyTorch: `python -m benchmarks.prediction DATA [BOOKS] [PEER_BOOKS]`.

The peer is Swin-B, XLNet on the blurb and on the cover's text, and RapidOCR at its defaults, in batches of like
length. Its weights are random, which takes the same time, and its small classifiers are left out. With
PEER_BOOKS it is timed on an even sample of the table. Both use a GPU if there is one. The books are
not training books, whose texts the model would be too sure of.
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
from rapidocr import RapidOCR
from transformers import AutoTokenizer, XLNetConfig, XLNetModel

from benchmarks.common import complete, imagine, read_books, scratch_home, seconds, spread
from imagine import Book
from imagine.books.images import cover_bytes, open_cover
from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from imagine.config import TextConfig
from imagine.encoders.devices import best_device
from imagine.encoders.pretrained import locate
from tests.support.server import Server

SINGLES, BATCH = 30, 8


class PaperStack:
    def __init__(self) -> None:
        self.device, self.ocr = best_device(), RapidOCR(params={"Global.log_level": "error"})
        self.tokenize = AutoTokenizer.from_pretrained(locate(TextConfig(name="intfloat/e5-small-v2")))
        self.swin = timm.create_model("swin_base_patch4_window7_224", num_classes=0).eval().to(self.device)
        self.xlnet = XLNetModel(XLNetConfig(d_model=768, n_layer=12, n_head=12, d_inner=3072)).eval().to(self.device)

    @torch.no_grad()
    def run(self, books: Sequence[Book]) -> None:
        books = sorted(books, key=lambda book: len(book.text))
        for start in range(0, len(books), BATCH):
            batch = books[start : start + BATCH]
            images = [open_cover(book.cover) for book in batch]
            pixels = torch.from_numpy(np.stack([image.resize((224, 224)) for image in images]))
            self.swin(pixels.to(self.device).permute(0, 3, 1, 2) / 255).cpu()
            for texts in ([book.text for book in batch], [" ".join(self.ocr(image).txts or ()) for image in images]):
                tokens = self.tokenize(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
                self.xlnet(**tokens.to(self.device)).last_hidden_state.cpu()


def main(data: str, count: str = "1000", peer_count: str = "") -> None:
    books, peer = (
        [*complete(read_books(Path(data), "readers-valid")), *complete(read_books(Path(data), "readers-test"))][
            -int(count) :
        ],
        PaperStack(),
    )
    peer.run(books[-1:])
    with scratch_home() as home:
        with Server(home) as server:
            post = partial(server.wait_for_model().client().post, "/api/predict")

            def send(book: Book) -> None:
                fields = {"title": book.title, "blurb": book.blurb, "authors": list(book.authors), "read_all": True}
                post(data=fields, files={"cover": cover_bytes(book.cover)}).raise_for_status()

            # In turns, so that a slow minute of the machine falls on both.
            pairs = [(seconds(partial(send, book)), seconds(partial(peer.run, [book]))) for book in books[:SINGLES]]
        own, theirs = zip(*pairs, strict=True)
        print(
            f"one book through HTTP, everything read: {spread(own)}; the peer {spread(theirs)}; {np.median(theirs) / np.median(own):.1f}x"
        )

        write_table(
            home / "books.jsonl", BOOK_FIELDS, (book_record(book, str(Path(book.cover).resolve())) for book in books)
        )
        table = seconds(partial(imagine, "predict", home / "books.jsonl", "--out", home / "out.jsonl"))
        skipped = (home / "out.jsonl").read_text().count("cover_skipped")
    sample = books[:: len(books) // int(peer_count or count)]
    peer_table = seconds(partial(peer.run, sample)) * len(books) / len(sample)
    print(
        f"{len(books):,} books by `imagine predict`, start included, {skipped} covers skipped: {table:.0f} s; "
        f"the peer, from {len(sample):,} books: {peer_table:.0f} s; {peer_table / table:.1f}x"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
