"""The evaluations that people have open in the inspector, held in memory."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from annotation.accounts.permissions import Permission, Person
from annotation.errors import NotFoundError
from annotation.exchange.importing import has_samples
from annotation.jobs.snapshot import Snapshot
from imagine import Book
from imagine.books.book_file import BookFile, labelled_books
from imagine.books.samples import sample_books
from imagine.errors import InputError
from imagine.evaluation.inspection import Inspection
from imagine.features.cache import FeatureCache
from imagine.taxonomies.taxonomy import Taxonomy
from imagine_app.services import Services

MAX_UPLOADED_BOOKS = 5000
_MOST_OPEN = 6


@dataclass(frozen=True)
class Opened:
    title: str
    inspection: Inspection
    may: Permission
    cache: FeatureCache | None  # uploads leave nothing on disk
    book_ids: Sequence[int] = ()  # in the store
    problems: Sequence[str] = ()


class Inspections:
    def __init__(self, services: Services) -> None:
        self.services = services
        self._open: OrderedDict[str, Opened] = OrderedDict()
        self._lock = threading.Lock()

    def samples_need(self) -> Permission:
        """Once the team labels the sample books, their labels and predictions are not for annotators."""
        return Permission.READ if has_samples(self.services.store) else Permission.VISIT

    def of_samples(self, person: Person | None, version: str | None) -> Opened:
        (may := self.samples_need()).check(person)
        return Opened(
            "the sample books (model-labelled)",
            self._inspect(sample_books(), version, FeatureCache()),
            may,
            FeatureCache(),
        )

    def of_store(self, person: Person | None, version: str | None, held_out_only: bool) -> Opened:
        Permission.READ.check(person)
        snapshot = Snapshot.take(self.services.store)
        entries = [entry for entry in snapshot.entries if entry.held_out or not held_out_only]
        if not entries:
            raise InputError(f"The store has no labelled {'held-out ' * held_out_only}books yet.")
        title = (
            "the store's held-out books"
            if held_out_only
            else "the store's labelled books, which a retrained model has mostly seen"
        )
        inspection = self._inspect([entry.book for entry in entries], version, FeatureCache(), snapshot.taxonomy)
        return Opened(title, inspection, Permission.READ, FeatureCache(), [entry.book_id for entry in entries])

    def of_upload(self, source: BookFile, version: str | None) -> Opened:
        source.at_most(MAX_UPLOADED_BOOKS)
        books, problems = labelled_books(source, self.services.model(version).taxonomy)
        return Opened(source.path.name, self._inspect(books, version, None), Permission.VISIT, None, problems=problems)

    def keep(self, opened: Opened) -> str:
        with self._lock:
            self._open[key := secrets.token_urlsafe()] = opened
            while len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)
        return key

    def get(self, key: str | None, person: Person | None) -> Opened:
        if not key:
            raise NotFoundError(
                "The recorded evaluation holds figures only. Choose other books above to see single ones."
            )
        with self._lock:
            if key not in self._open:
                raise NotFoundError("This evaluation has been closed. Press Inspect again.")
            self._open.move_to_end(key)
            opened = self._open[key]
        opened.may.check(person)
        return opened

    def _inspect(
        self, books: Sequence[Book], version: str | None, cache: FeatureCache | None, taxonomy: Taxonomy | None = None
    ) -> Inspection:
        output = self.services.model(version).score(books, cache)
        output = output.in_taxonomy(taxonomy) if taxonomy else output
        return Inspection([output.taxonomy.labelled(book) for book in books], output)
