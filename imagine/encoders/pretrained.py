"""Finding pretrained encoders: in a local folder, in the Hugging Face cache, or by download."""

from itertools import product
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download

from imagine.config import EncoderConfig
from imagine.environment import environment
from imagine.errors import ModelError

_FILES = ["config.json", "preprocessor_config.json", "*token*.json", "vocab.*", "merges.txt", "spiece.model"]
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # XLNet has only the second; it is read as tensors alone


def locate(encoder: EncoderConfig) -> Path:
    """The folder of an encoder's files. The network is used only when they are not on this machine."""
    for folder in (environment().encoders / encoder.name, Path(encoder.name)):
        if (folder / "config.json").is_file():
            return folder
    cause = "it has no weights"
    for offline, weights in product((True, False), _WEIGHTS):
        try:
            folder = Path(
                snapshot_download(
                    encoder.name, revision=encoder.revision, allow_patterns=[*_FILES, weights], local_files_only=offline
                )
            )
        except Exception as error:  # the hub's client raises its own, httpx's and the system's errors alike
            cause = cause if offline else type(error).__name__
            continue
        if (folder / weights).is_file():
            return folder
    raise ModelError(
        f"The encoder {encoder.name} could not be downloaded from huggingface.co ({cause}). Put its files in "
        f"FOLDER/{encoder.name} and set IMAGINE_ENCODERS=FOLDER."
    )


def pinned[E: EncoderConfig](encoder: E, folder: Path) -> E:
    """With the commit of its folder, if that is in the Hugging Face cache."""
    return encoder.model_copy(update={"revision": folder.name}) if folder.parent.name == "snapshots" else encoder


def import_transformers() -> Any:
    """The import takes seconds, and an encoder that is already converted to int8 does without it."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def files_identity(folder: Path) -> str:
    """Changes when the encoder's files do."""
    files = (folder / name for name in ("config.json", *_WEIGHTS))
    return str([(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()])


def load_backbone(folder: Path) -> Any:
    """The network in `folder`, in evaluation mode. Of an image-and-text model, the image tower."""
    transformers = import_transformers()
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        config = getattr(config, "vision_config", config)
        return transformers.AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, weights_only=True
        ).eval()
    except Exception as error:  # transformers and safetensors share no error family
        raise ModelError(f"The encoder in {folder} cannot be loaded: {str(error).splitlines()[0]}") from error
