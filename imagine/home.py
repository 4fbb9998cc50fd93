"""Where IMAGINE keeps its files."""

import os
from pathlib import Path


def home() -> Path:
    """The folder of labels.db, covers, retrained models, checkpoints and the feature cache."""
    return Path(os.environ.get("IMAGINE_HOME") or ".").expanduser().resolve()
