"""`imagine doctor`."""

import os
import platform
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from imagine.errors import ImagineError, ModelError
from imagine_app.cli.common import Command, model_option, store


def _versions(_: str | None) -> str:
    from importlib.metadata import version

    packages = ", ".join(f"{name} {version(name)}" for name in ("imagine", "torch", "onnxruntime", "gradio"))
    return f"{packages}; Python {platform.python_version()} on {platform.system()} {platform.machine()}"


def _device(_: str | None) -> str:
    import torch

    from imagine.encoders.devices import best_device, best_precision

    device = best_device()
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{torch.get_num_threads()} threads"
    return f"{device} ({name}), in {best_precision(device)}"


def _folder(path: Path) -> str:
    existing = next(place for place in (path, *path.parents) if place.exists())
    access = "writable" if os.access(existing, os.W_OK) else "read-only"
    return f"{path} ({access}, {shutil.disk_usage(existing).free / 1e9:.1f} GB free)"


def _folders(_: str | None) -> str:
    from imagine.encoders.onnx_runtime import CONVERTED
    from imagine.environment import home

    return f"home {_folder(home())}\nconverted encoders {_folder(CONVERTED)}"


def _database(_: str | None) -> str:
    from annotation.store.engines import parse_url
    from imagine.environment import environment, home

    url = parse_url(environment().database_url, home())
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
        return f"{url.database} is made when it is first needed"
    return f"{store().url.render_as_string(hide_password=True)} opens"


def _encoders(model: str | None) -> str:
    from imagine.encoders.pretrained import locate
    from imagine.model.registry import find_bundle, verified

    manifest = verified(find_bundle(model))
    encoders = [manifest.config.text, manifest.config.cover][: 1 + bool(manifest.shape.cover)]
    return "\n".join([manifest.version, *(f"{encoder.name} in {locate(encoder)}" for encoder in encoders)])


def _predictions(model: str | None) -> str:
    from imagine import load_model
    from imagine.evaluation.self_check import TOLERANCE, reference_trial, trial

    own, reference = trial(load := partial(load_model, model)), reference_trial(load)
    difference = f"differ from the CPU's in fp32 by at most {own.difference(reference):.3f}"
    if own.difference(reference) > TOLERANCE:
        raise ModelError(f"The scores {difference}. Set IMAGINE_PRECISION=fp32 or IMAGINE_DEVICE=cpu.")
    return (
        f"scores {difference}\nthe first answer takes {own.load_seconds:.1f} s, "
        f"then a complete book {own.book_seconds:.2f} s ({reference.book_seconds:.2f} s on the CPU in fp32)"
    )


_CHECKS: dict[str, Callable[[str | None], str]] = {
    "versions": _versions,
    "device": _device,
    "folders": _folders,
    "database": _database,
    "model": _encoders,
    "predictions": _predictions,
}


@click.command(cls=Command)
@model_option
def doctor(model: str | None) -> None:
    """Check this installation: the device, folders, database and encoders, and a few predictions."""
    failed = False
    for name, check in _CHECKS.items():
        try:
            report = check(model)
        except (ImagineError, OSError, RuntimeError) as error:  # PyTorch reports a GPU's faults by the last
            report, failed = f"FAILED: {error}", True
        click.echo(f"{name:13}" + report.replace("\n", "\n" + " " * 13))
    if failed:
        raise click.exceptions.Exit(1)
