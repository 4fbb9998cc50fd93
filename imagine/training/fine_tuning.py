"""The loop that fine-tunes the text encoder on the labels (paper, III-F2), in one process or several, with checkpoints."""

import random
import shutil
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator, PartialState
from accelerate.utils import DistributedDataParallelKwargs, ProjectConfiguration, broadcast_object_list
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from imagine.batch import Batch
from imagine.config import LossConfig, TuningConfig
from imagine.encoders.devices import best_device, mixed_precision
from imagine.encoders.text_layers import TunedLayers, batches_by_length
from imagine.model.layers import TextHead
from imagine.model.losses import category_loss, genre_loss
from imagine.model.targets import Targets
from imagine.progress import track
from imagine.training.optimisation import linear_schedule, minimise, weight_penalty

CHECKPOINT_SECONDS = 120
_TYPICAL_STEP = 48  # texts; divides the summed loss, so that each text counts the same in any step


@dataclass
class TextTargets(Batch):
    labels: Targets
    weight: Tensor
    junk: Tensor  # these texts' labels are ignored: they teach only that they are junk


def processes() -> PartialState:
    """The processes that `accelerate launch` started. The first call joins them, and picks this one's GPU."""
    return PartialState(cpu=best_device().type == "cpu")


def _loss(head: TextHead, vectors: Tensor, targets: TextTargets, config: LossConfig) -> Tensor:
    logits, labels = head(vectors), targets.labels
    labelled = category_loss(logits, labels, head.tree) + genre_loss(logits, labels, head.tree, config)
    junk = binary_cross_entropy_with_logits(head.junk(vectors)[:, 0], targets.junk.float(), reduction="none")
    return ((labelled * ~targets.junk + junk) * targets.weight).sum()


class _Model(nn.Module):
    def __init__(self, layers: TunedLayers, head: TextHead, config: LossConfig) -> None:
        super().__init__()
        self.layers, self.head, self.config = layers, head, config

    def forward(self, states: Sequence[Tensor], targets: TextTargets) -> tuple[Tensor, Tensor]:
        with mixed_precision(targets.weight.device):
            vectors = self.layers(states)
        return _loss(self.head, vectors, targets, self.config), vectors.detach()


def _steps(lengths: list[int], config: TuningConfig, seed: int) -> list[list[list[int]]]:
    """Every step of every epoch, as batches. A batch holds texts of like length; a step mixes lengths."""
    rng, steps = random.Random(seed), []
    for _ in range(config.epochs):
        batches = list(batches_by_length([n + 3 * rng.random() for n in lengths], config.batch_tokens))
        rng.shuffle(batches)
        size = config.batches_per_step
        steps += [batches[start : start + size] for start in range(0, len(batches), size)]
    return steps


def fine_tune(
    layers: TunedLayers,
    head: TextHead,
    states: Sequence[Tensor],
    targets: TextTargets,
    config: TuningConfig,
    loss: LossConfig,
    seed: int,
    checkpoints: Path,
) -> Tensor:
    """Train `layers` and `head` in place, and return each text's vector.

    A vector is the one that the last epoch computed just before it learned from that text. That saves a pass
    over the corpus, and is nearer to what an unseen text gets.
    """
    accelerator = Accelerator(
        cpu=best_device().type == "cpu",
        project_config=ProjectConfiguration(save_on_each_node=True),
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
    )
    steps, count = _steps(list(map(len, states)), config, seed), accelerator.num_processes
    groups = [
        {"params": layers.parameters(), "lr": config.learning_rate},
        {"params": head.to(accelerator.device).parameters(), "lr": config.head_learning_rate},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    schedule, seen = linear_schedule(optimizer, len(steps)), nn.Module()
    seen.register_buffer("vectors", vectors := torch.zeros(len(states), head.junk.in_features))
    model, optimizer = accelerator.prepare(_Model(layers, head, loss), optimizer)
    accelerator.register_for_checkpointing(schedule, seen)
    if saved := sorted(checkpoints.glob("step-*")):
        accelerator.load_state(str(saved[-1]))
    saved_at, done = time.monotonic(), schedule.last_epoch
    for step in track(steps[done:], "Fine-tuning the text encoder", len(steps), done):
        rows, own = [index for batch in step for index in batch], step[accelerator.process_index :: count]
        vectors[rows] = 0
        for batch in own or step[:1]:  # a process with no batch still joins the gradient sync, with no weight
            with nullcontext() if batch is (own or step[:1])[-1] else accelerator.no_sync(model):
                total, encoded = model([states[index] for index in batch], targets[batch].to(accelerator.device))
                accelerator.backward(total * bool(own) * count / _TYPICAL_STEP)
            vectors[batch] = encoded.cpu() * bool(own)
        vectors[rows] = accelerator.reduce(vectors[rows].to(accelerator.device), "sum").cpu()
        accelerator.clip_grad_norm_(layers.parameters(), 2.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if broadcast_object_list([step is steps[-1] or time.monotonic() - saved_at > CHECKPOINT_SECONDS])[0]:
            _save_checkpoint(accelerator, checkpoints, schedule.last_epoch)
            saved_at = time.monotonic()
    head.cpu()
    return vectors


def _save_checkpoint(accelerator: Accelerator, folder: Path, step: int) -> None:
    """A checkpoint gets its name only when it is whole, and then replaces the earlier ones."""
    accelerator.save_state(str(folder / "unfinished"))
    accelerator.wait_for_everyone()
    if accelerator.is_local_main_process:
        earlier = list(folder.glob("step-*"))
        with suppress(FileNotFoundError):  # another host on the same disk did it
            (folder / "unfinished").rename(folder / f"step-{step:09}")
            for checkpoint in earlier:
                shutil.rmtree(checkpoint)
    accelerator.wait_for_everyone()


def fit_head(head: TextHead, vectors: Tensor, targets: TextTargets, config: LossConfig) -> None:
    """The head alone, on a frozen encoder's vectors."""

    def loss() -> Tensor:
        return (_loss(head, vectors, targets, config) + 0.05 * weight_penalty(head)) / len(vectors)

    minimise(head.parameters(), loss, steps=100)
