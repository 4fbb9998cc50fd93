"""Bulk prediction on a Ray cluster, through Ray Data. It needs the `ray` extra."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from imagine.books.images import cover_bytes
from imagine.books.rows import Record, Row
from imagine.errors import InputError, ModelError, ServiceError
from imagine.inference.classifier import CHUNK, Classifier
from imagine.model.manifest import read_manifest
from imagine.model.registry import SHIPPED

try:
    import ray
except ImportError as error:
    raise InputError("--ray needs Ray: install IMAGINE with its `ray` extra.") from error

Loader = Callable[[Path], Classifier]


class _Worker:
    def __init__(self, load: Loader, folder: Path | None, version: str, options: dict[str, Any]) -> None:
        self.model, self.options = load(folder or SHIPPED), options
        if self.model.version != version:
            raise ModelError(f"A node of the cluster has the model {self.model.version} in place of {version}.")

    def __call__(self, block: pa.Table) -> pa.Table:
        chunks = map(pickle.loads, block["chunk"].to_pylist())
        return pa.table({"chunk": [pickle.dumps(list(self.model.stream(rows, **self.options))) for rows in chunks]})


def _packed(row: Row) -> Row:
    """With its cover's bytes, so that the other nodes need none of this one's files."""
    with suppress(InputError):
        return replace(row, book=replace(row.book, cover=cover_bytes(row.book.cover or b"") or row.book.cover))
    return row


def answers_on_ray(address: str, load: Loader, folder: Path, rows: Iterable[Row], **options: Any) -> Iterator[Record]:
    """As `load(folder).stream(rows, **options)`, in the same chunks. There is a worker for each GPU, or with none for each CPU."""
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise ServiceError(f"There is no Ray cluster at {address}: {str(error).splitlines()[0]}") from error
    try:
        context, has, rows = ray.data.DataContext.get_current(), ray.cluster_resources(), iter(rows)
        context.execution_options.preserve_order, context.enable_progress_bars = True, False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        chunks = iter(lambda: [_packed(row) for row in islice(rows, CHUNK)], [])
        blocks = [ray.put(pa.table({"chunk": [pickle.dumps(chunk)]})) for chunk in chunks]
        answered = ray.data.from_arrow_refs(blocks).map_batches(
            _Worker,
            fn_constructor_args=(
                load,
                None if folder == SHIPPED else folder.resolve(),
                read_manifest(folder).version,
                options,
            ),
            compute=ray.data.ActorPoolStrategy(
                min_size=1, max_size=min(int(has.get("GPU") or has["CPU"]), len(blocks))
            ),
            batch_size=1,
            batch_format="pyarrow",
            num_cpus=1,
            num_gpus=min(has.get("GPU", 0), 1),
        )
        for block in answered.iter_rows():
            yield from pickle.loads(block["chunk"])
    except ray.exceptions.RayError as error:
        raise ServiceError(f"The Ray job failed: {str(error).strip().splitlines()[-1]}") from error
    finally:
        ray.shutdown()
