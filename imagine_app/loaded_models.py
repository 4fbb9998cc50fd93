"""The models that the server holds in memory: the live one, and the one other version that was loaded last."""

import gc
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from annotation.projects.node_mappings import OwnScheme
from imagine.errors import ImagineError, ModelError
from imagine.model.registry import live_folder, version_folder

if TYPE_CHECKING:
    from imagine.inference.gated_model import GatedModel


_MOST_SCHEMES = 4


def load_and_warm_up(folder: Path) -> "GatedModel":
    from imagine.books.samples import example_books
    from imagine.own_scheme.bundle import load_servable_model

    model = load_servable_model(folder)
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
        self._for_schemes: dict[tuple[str, str], GatedModel] = {}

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

    def for_scheme(self, model: "GatedModel", scheme: OwnScheme, keep: bool = True) -> "GatedModel":
        """`model`, answering in an own scheme. Without `keep`, nothing of the scheme is written to disk."""
        from imagine.own_scheme.bundle import model_for_taxonomy

        key = (model.version, scheme.identity)
        adapted = self._for_schemes.get(key) or model_for_taxonomy(scheme.taxonomy, model, scheme.chosen, keep)
        self._for_schemes = dict([*self._for_schemes.items()][1 - _MOST_SCHEMES :]) | {key: adapted}
        return adapted

    def _load(self, folder: Path) -> "GatedModel":
        with self._loading:
            if folder not in self._loaded:
                model, live = load_and_warm_up(folder), live_folder()
                self._loaded = {kept: other for kept, other in self._loaded.items() if kept == live} | {folder: model}
            return self._loaded[folder]
