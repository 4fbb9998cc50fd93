"""The models that the server holds in memory: the live one, and the one other version that was loaded last."""

import gc
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from imagine.errors import ImagineError, ModelError
from imagine.model.registry import live_folder, version_folder

if TYPE_CHECKING:
    from imagine.inference.gated_model import GatedModel


def load_and_warm_up(folder: Path) -> "GatedModel":
    from imagine.books.samples import example_books
    from imagine.inference.gated_model import load_gated_model

    model = load_gated_model(folder)
    model.predict(example_books()[:1])
    gc.unfreeze()
    gc.collect()
    gc.freeze()  # a garbage collection that walked the libraries' objects would stall every request
    return model


class LoadedModels:
    def __init__(self) -> None:
        self.problem: str | None = "The model is loading."  # why the live model cannot answer
        self._loaded: dict[Path, GatedModel] = {}
        self._loading = threading.Lock()

    def get(self, version: str | None = None, models: Path | None = None) -> "GatedModel":
        """By default the live one, whichever process chose it. One that is in memory never waits for another's load."""
        try:
            folder = version_folder(version, models) if version else live_folder(models)
            model = self._loaded.get(folder) or self._load(folder)
        except Exception as error:  # PyTorch, ONNX Runtime and the disk each fail in their own way
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            problem = str(error) if isinstance(error, ImagineError) else f"The model cannot be loaded. {cause}"
            if not (version or models):
                self.problem = problem
            raise ModelError(problem) from error
        if not (version or models):
            self.problem = None
        return model

    def _load(self, folder: Path) -> "GatedModel":
        with self._loading:
            if folder not in self._loaded:
                model, live = load_and_warm_up(folder), live_folder()
                self._loaded = {kept: other for kept, other in self._loaded.items() if kept == live} | {folder: model}
            return self._loaded[folder]
