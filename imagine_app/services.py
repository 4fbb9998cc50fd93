"""What the routes and pages share: the store and the models."""

import ctypes
import gc
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from annotation.errors import ThrottledError
from annotation.jobs import runner
from annotation.store import Store
from imagine.errors import ImagineError
from imagine.model.registry import live_folder, version_folder

if TYPE_CHECKING:
    from imagine.inference.gated_model import GatedModel

T = TypeVar("T")

MAX_WAITING = 16  # predictions; more are turned away, so that annotators' saves always find a thread
_UPKEEP_SECONDS = 10
_HEAD_START = 2.5  # seconds, for the first page: importing PyTorch holds every other thread up

log = logging.getLogger("imagine")


def _give_back_memory() -> None:
    """glibc keeps what the encoders have freed until it is asked."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


class Services:
    def __init__(self, store: Store, public_url: str = "") -> None:
        self.store, self.public_url = store, public_url.rstrip("/")
        self.model_problem: str | None = "The model is loading."
        self._loading, self._places = threading.Lock(), threading.Semaphore(MAX_WAITING)
        self._line = ThreadPoolExecutor(max((os.cpu_count() or 1) // 2, 1), "predict")
        self._load = lru_cache(maxsize=2)(self._warmed)

    def start(self) -> None:
        threading.Thread(target=self._upkeep, daemon=True).start()

    def model(self, version: str | None = None) -> "GatedModel":
        """By default the live one, whichever process chose it."""
        with self._loading:
            model = self._load(version_folder(version) if version else live_folder())
        if not version:
            self.model_problem = None
        return model

    def in_turn(self, task: Callable[[], T]) -> T:
        """A prediction keeps two cores busy. More at once would only hold more memory, and slow annotators' saves."""
        if not self._places.acquire(blocking=False):
            raise ThrottledError("The model is busy with other books. Try again in a moment.")
        try:
            return self._line.submit(task).result()
        finally:
            self._places.release()

    @staticmethod
    def _warmed(folder: Path) -> "GatedModel":
        import torch

        if not torch.cuda.is_available():  # PyTorch would load this large GPU compiler all the same
            sys.modules.setdefault("triton", None)  # type: ignore[arg-type]

        from imagine.books.samples import example_books
        from imagine.inference.gated_model import load_gated_model

        model = load_gated_model(folder)
        model.predict(example_books()[:1])
        gc.unfreeze()
        gc.collect()
        gc.freeze()  # a collection that walked the libraries would stall every request
        return model

    def _upkeep(self) -> None:
        """Keeps the live model loaded, and starts the jobs that the settings ask for."""
        told = None
        time.sleep(_HEAD_START)
        while True:
            try:
                self.model()
            except ImagineError as error:
                self.model_problem = str(error)
                if told != self.model_problem:
                    log.error(told := self.model_problem)
            try:
                runner.start_what_is_due(self.store)
            except (ImagineError, OSError) as error:
                log.error(error)
            _give_back_memory()
            time.sleep(_UPKEEP_SECONDS)
