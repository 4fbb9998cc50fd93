"""The models that the server holds in memory: the live one, and the one other version that was loaded last."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from annotation.projects.node_mappings import OwnScheme
from imagine.books.book import Book
from imagine.errors import ImagineError, ModelError
from imagine.model.registry import live_folder, version_folder

if TYPE_CHECKING:
    from imagine.inference.gated_model import GatedModel


_MOST_SCHEMES = 4


def load_for_text(folder: Path) -> GatedModel:
    """The cover encoder and the OCR load at the first cover."""
    from imagine.own_scheme.bundle import load_servable_model

    model = load_servable_model(folder)
    model.predict([Book(title="Emma")])
    return model


def load_for_covers(model: GatedModel) -> None:
    from imagine.books.samples import example_books

    model.predict(example_books()[:1], read_all=True)
    gc.unfreeze()
    gc.collect()
    gc.freeze()  # a garbage collection that walked the libraries' objects would stall every request


class LoadedModels:
    def __init__(self) -> None:
        self.problem: str | None = "The model is loading."  # why the live model cannot answer every book
        self._loaded: dict[Path, GatedModel] = {}
        self._loading = threading.Lock()
        self._for_schemes: dict[tuple[str, str], GatedModel] = {}
        self._warm_version = ""

    def get(self, version: str | None = None, models: Path | None = None) -> GatedModel:
        """By default the live one, whichever process chose it. One that is in memory never waits for another's load."""
        with self._explaining_failure(is_live=not (version or models)):
            folder = version_folder(version, models) if version else live_folder(models)
            return self._loaded.get(folder) or self._load(folder)

    def warm_up(self) -> None:
        """Loads all that the live model needs, and then clears `problem`."""
        if (model := self.get()).version != self._warm_version:
            with self._explaining_failure(is_live=True):
                load_for_covers(model)
        self._warm_version, self.problem = model.version, None

    @contextmanager
    def _explaining_failure(self, is_live: bool) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # PyTorch, ONNX Runtime and the disk each fail in their own way
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            problem = str(error) if isinstance(error, ImagineError) else f"The model cannot be loaded. {cause}"
            if is_live:
                self.problem = problem
            raise ModelError(problem) from error

    def for_scheme(self, model: GatedModel, scheme: OwnScheme, keep: bool = True) -> GatedModel:
        """As `scheme.adapt`, but the latest few stay in memory."""
        key = (model.version, scheme.identity)
        adapted = self._for_schemes.get(key) or scheme.adapt(model, keep)
        self._for_schemes = dict([*self._for_schemes.items()][1 - _MOST_SCHEMES :]) | {key: adapted}
        return adapted

    def _load(self, folder: Path) -> GatedModel:
        with self._loading:
            if folder not in self._loaded:
                model, live = load_for_text(folder), live_folder()
                self._loaded = {kept: other for kept, other in self._loaded.items() if kept == live} | {folder: model}
            return self._loaded[folder]
