"""The folder of a server's temporary files. What a killed server left is deleted when the next one starts."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from annotation.store.scratch import scratch_folder


@contextmanager
def own_temporary_folder() -> Iterator[None]:
    """Within the block, this process's `tempfile` makes everything in a folder of its own, which is then deleted."""
    before = tempfile.tempdir
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        tempfile.tempdir = str(folder)
        try:
            yield
        finally:
            tempfile.tempdir = before
