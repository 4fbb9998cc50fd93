"""Finding pretrained encoders: in a local folder, in the Hugging Face cache, or by download."""

import logging
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from huggingface_hub import snapshot_download

from imagine.config import EncoderConfig
from imagine.environment import environment
from imagine.errors import ModelError

E = TypeVar("E", bound=EncoderConfig)

_FILES = ["config.json", "preprocessor_config.json", "*token*.json", "vocab.*", "merges.txt", "spiece.model"]
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # XLNet has only the second; it is read as tensors alone
_GPU_BYTES = 2**30

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@cache
def best_device() -> torch.device:
    """The GPU if there is one that PyTorch can run on and that has room for the encoders, or else the CPU."""
    if torch.cuda.is_available():
        try:
            torch.ones(_GPU_BYTES, dtype=torch.uint8, device="cuda").max().item()
            torch.cuda.empty_cache()
            return torch.device("cuda")
        except RuntimeError as error:
            logging.getLogger("imagine").warning("Using the CPU, because the GPU fails: %s", str(error).splitlines()[0])
    return torch.device("cpu")


def locate(encoder: EncoderConfig) -> Path:
    """The folder of an encoder's files. The network is used only when they are not on this machine."""
    for folder in (environment().encoders / encoder.name, Path(encoder.name)):
        if (folder / "config.json").is_file():
            return folder
    for offline, weights in product((True, False), _WEIGHTS):
        try:
            folder = Path(
                snapshot_download(
                    encoder.name, revision=encoder.revision, allow_patterns=[*_FILES, weights], local_files_only=offline
                )
            )
        except Exception:  # the hub's client raises its own, httpx's and the system's errors alike
            continue
        if (folder / weights).is_file():
            return folder
    raise ModelError(
        f"The encoder {encoder.name} could not be downloaded from huggingface.co. Put its files in "
        f"FOLDER/{encoder.name} and set IMAGINE_ENCODERS=FOLDER."
    )


def pinned(encoder: E, folder: Path) -> E:
    """With the commit of its folder, if that is in the Hugging Face cache."""
    return encoder.model_copy(update={"revision": folder.name}) if folder.parent.name == "snapshots" else encoder


def load_backbone(folder: Path) -> Any:
    """The network in `folder`, in evaluation mode. Of an image-and-text model, the image tower."""
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        config = getattr(config, "vision_config", config)
        return transformers.AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, weights_only=True
        ).eval()
    except Exception as error:  # transformers and safetensors share no error family
        raise ModelError(f"The encoder in {folder} cannot be loaded: {str(error).splitlines()[0]}") from error
