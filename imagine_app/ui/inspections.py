"""The evaluations that people have open in the inspector, held in memory."""

import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from annotation.accounts.permissions import Permission, Person
from annotation.errors import NotFoundError
from annotation.exchange.importing import has_samples
from annotation.jobs.snapshot import Snapshot
from annotation.projects.directory import list_projects
from annotation.projects.project import Project
from imagine import Book
from imagine.books.book_file import BookFile, labelled_books
from imagine.books.samples import sample_books
from imagine.errors import InputError
from imagine.evaluation.inspection import Inspection
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput
from imagine.progress import listening, track
from imagine.taxonomies.taxonomy import Taxonomy
from imagine_app.budgets import Client
from imagine_app.services import Services
from imagine_app.ui.batches import MAX_UPLOADED_BOOKS, growing_batches
from imagine_app.uploads import MB, Upload, stop_if_removed

# For one client, and for all visitors or all signed-in people. Past these, the least recently used one is closed.
MAX_OWN, MAX_IN_GROUP, _MAX_GROUP_BYTES = 3, 12, 400 * MB


@dataclass(frozen=True)
class Opened:
    title: str
    inspection: Inspection
    may: Permission
    project: Project  # whose model, and perhaps whose books, it shows
    book_ids: Sequence[int] = ()  # in the store
    problems: Sequence[str] = ()
    uploads: Sequence[Upload] = ()  # that the books came from; it is closed when one of them is removed

    @cached_property
    def size(self) -> int:
        """Of its books' texts and covers, in bytes."""
        books = self.inspection.books
        return sum(len(book.text) + (len(book.cover) if isinstance(book.cover, bytes) else 0) for book in books)


class Inspections:
    def __init__(self, services: Services) -> None:
        self.services = services
        self._open: dict[str, tuple[Client, Opened]] = {}  # the least recently used first
        self._lock = threading.Lock()
        services.periodic_tasks.append(self.close_those_of_removed_uploads)

    def samples_need(self) -> Permission:
        """Once the team labels the sample books, their labels and predictions are not for annotators."""
        return Permission.READ if any(map(has_samples, list_projects(self.services.store))) else Permission.VISIT

    def of_samples(self, project: Project, person: Person | None, version: str | None) -> Opened:
        (may := self.samples_need()).check(person)
        return Opened(
            "the sample books (model-labelled)", self._inspect(project, sample_books(), version), may, project
        )

    def of_store(self, project: Project, person: Person | None, version: str | None, held_out_only: bool) -> Opened:
        Permission.READ.check(person)
        snapshot = Snapshot.take(project)
        entries = [entry for entry in snapshot.entries if entry.held_out or not held_out_only]
        if not entries:
            raise InputError(f"The store has no labelled {'held-out ' * held_out_only}books yet.")
        title = (
            "the store's held-out books"
            if held_out_only
            else "the store's labelled books, which a retrained model has mostly seen"
        )
        inspection = self._inspect(project, [entry.book for entry in entries], version, taxonomy=snapshot.taxonomy)
        return Opened(title, inspection, Permission.READ, project, [entry.book_id for entry in entries])

    def of_upload(self, project: Project, source: BookFile, uploads: Sequence[Upload], version: str | None) -> Opened:
        source.at_most(MAX_UPLOADED_BOOKS)
        books, problems = labelled_books(source, self.services.model(version, project).taxonomy)
        inspection = self._inspect(project, books, version, uploads)
        return Opened(source.path.name, inspection, Permission.VISIT, project, problems=problems, uploads=uploads)

    def score(
        self, project: Project, books: Sequence[Book], version: str | None, uploads: Sequence[Upload]
    ) -> BatchOutput:
        """Books from `uploads` leave nothing in the feature cache."""
        model, cache, parts = self.services.model(version, project), None if uploads else FeatureCache(), []
        for batch in growing_batches(track(books, "Classifying", len(books)), 128 if cache else 32):
            stop_if_removed(uploads)
            with listening(lambda *_: None):
                parts.append(model.score(batch, cache))
        return BatchOutput.concatenate(parts)

    def keep(self, client: Client, opened: Opened) -> str:
        """Makes room among the client's own evaluations, and then its group's, so visitors never close a member's."""
        with self._lock:
            self._open[key := secrets.token_urlsafe()] = client, opened
            for old in [old for old, (owner, _) in self._open.items() if owner == client][:-MAX_OWN]:
                del self._open[old]
            group = [old for old, (owner, _) in self._open.items() if owner.signed_in == client.signed_in]
            while group[1:] and (group[MAX_IN_GROUP:] or sum(self._open[k][1].size for k in group) > _MAX_GROUP_BYTES):
                del self._open[group.pop(0)]
        return key

    def get(self, key: str | None, project: Project, person: Person | None) -> Opened:
        with self._lock:
            if key is None or key not in self._open or self._open[key][1].project != project:
                raise NotFoundError("This evaluation has been closed. Press Inspect again.")
            _, opened = self._open[key] = self._open.pop(key)
        opened.may.check(person)
        return opened

    def close_those_of_removed_uploads(self) -> None:
        with self._lock:
            for key, (_, opened) in list(self._open.items()):
                if any(upload.removed for upload in opened.uploads):
                    del self._open[key]

    def _inspect(
        self,
        project: Project,
        books: Sequence[Book],
        version: str | None,
        uploads: Sequence[Upload] = (),
        taxonomy: Taxonomy | None = None,
    ) -> Inspection:
        output = self.score(project, books, version, uploads)
        output = output.in_taxonomy(taxonomy) if taxonomy else output
        return Inspection([output.taxonomy.labelled(book) for book in books], output)
