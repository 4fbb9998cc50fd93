"""What the routes and pages share: the store, the models, the uploads and the work queues."""

import ctypes
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from annotation.jobs import runner
from annotation.projects.directory import list_projects
from annotation.projects.node_mappings import OwnScheme, own_scheme
from annotation.projects.project import Project
from annotation.store import Store
from imagine.environment import SHIPPED
from imagine.errors import ImagineError
from imagine.model.manifest import read_manifest
from imagine.model.registry import versions
from imagine.taxonomies.reading import taxonomy_of_names
from imagine_app.budgets import WorkQueue
from imagine_app.loaded_models import LoadedModels
from imagine_app.uploads import Uploads

if TYPE_CHECKING:
    from imagine.inference.gated_model import GatedModel

# Each queue's workers, and how many tasks may wait or run for one client and for a whole group of clients.
QUEUES = {
    "quick": (8, 64, 128),  # whatever needs no model and reads no upload
    "book": (max((os.cpu_count() or 1) // 2, 1), 16, 48),  # a prediction keeps two cores busy
    "cover": (2, 8, 24),
    **dict.fromkeys(("batch", "explain", "isbn", "preview", "agreement"), (1, 4, 16)),
    **dict.fromkeys(("table", "import"), (1, 2, 6)),
}
_REPEAT_SECONDS = 10
_FIRST_PAGE_SECONDS = 2.5  # before the first periodic task: importing PyTorch holds up every other thread

log = logging.getLogger("imagine")


def _release_freed_memory() -> None:
    """glibc keeps what the encoders have freed until it is asked."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def _repeat(task: Callable[[], object], stopped: threading.Event) -> None:
    """Runs `task` every few seconds, whatever it raises. An error that comes again is logged once."""
    logged, pause = None, _FIRST_PAGE_SECONDS
    while not stopped.wait(pause):
        try:
            task()
            logged = None
        except Exception as error:
            if logged != str(error):
                log.error(logged := str(error), exc_info=not isinstance(error, ImagineError | OSError))
        pause = _REPEAT_SECONDS


class Services:
    def __init__(self, store: Store, public_url: str = "") -> None:
        self.store, self.public_url = store, public_url.rstrip("/")
        self.models, self.uploads = LoadedModels(), Uploads()
        self.queues = {name: WorkQueue(*limits) for name, limits in QUEUES.items()}
        self.handler_queues: dict[int, WorkQueue] = {}  # by the number that Gradio gave the handler
        self.periodic_tasks: list[Callable[[], object]] = [
            self.models.warm_up,
            self._start_jobs_that_are_due,
            self.uploads.remove_abandoned,
            _release_freed_memory,
        ]

    @contextmanager
    def running(self) -> Iterator[Services]:
        """Each periodic task has its own thread, so that a slow or failing one holds up no other."""
        stopped = threading.Event()
        for task in self.periodic_tasks:
            threading.Thread(target=_repeat, args=(task, stopped), daemon=True).start()
        try:
            yield self
        finally:
            stopped.set()

    def model(self, version: str | None = None, project: Project | None = None) -> GatedModel:
        """By default the live model of the first project, which serves visitors."""
        folder = project.models_folder if project and not project.is_first else None
        if version and version not in versions(folder) and (live := self.model(None, project)).version == version:
            return live  # that of an own scheme, which has no bundle until it is trained
        model = self.models.get(version, folder)
        if version or not project:
            return model
        with self.store.read() as db:
            scheme = own_scheme(db, project, model.manifest)
        return self.models.for_scheme(model, scheme) if scheme else model

    def model_for_shelves(self, names: str) -> GatedModel:
        """For a list of shelf names that a visitor typed."""
        scheme, shipped = OwnScheme(taxonomy_of_names(names)), read_manifest(SHIPPED).version
        return self.models.for_scheme(self.models.get(shipped), scheme, keep=False)

    def _start_jobs_that_are_due(self) -> None:
        for project in list_projects(self.store):
            runner.start_what_is_due(project)
