"""Fine-tuning the text encoder on the labels, from checkpoints (paper, III-F2)."""

import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate.utils import broadcast_object_list
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from imagine.config import LossConfig, TuningConfig
from imagine.encoders.text import TextEncoder, like_length_batches
from imagine.files import atomically
from imagine.model.labels import Labels
from imagine.model.losses import genre_loss
from imagine.model.network import TextHead
from imagine.progress import track
from imagine.training.blending import minimise
from imagine.training.processes import add_up, team

_CHECKPOINT_SECONDS = 120
_WARM_UP = 0.05
_TYPICAL_STEP = 48  # texts; divides the summed loss, so that each text counts the same in any step


@dataclass
class Examples:
    states: Sequence[Tensor]  # from `TextEncoder.lower`
    labels: Labels
    weight: Tensor
    junk: Tensor  # these texts' labels are ignored: they teach only that they are junk


def _loss(head: TextHead, vectors: Tensor, labels: Labels, junk: Tensor, config: LossConfig) -> Tensor:
    labelled = cross_entropy(head.category(vectors), labels.category, reduction="none")
    labelled = labelled + genre_loss(head.genres(vectors), labels, config)
    return labelled * ~junk + binary_cross_entropy_with_logits(head.junk(vectors)[:, 0], junk.float(), reduction="none")


def _steps(lengths: list[int], config: TuningConfig, seed: int) -> list[list[list[int]]]:
    """Every step of every epoch, as batches. A batch holds texts of like length; a step mixes lengths."""
    rng, steps = random.Random(seed), []
    for _ in range(config.epochs):
        batches = list(like_length_batches([n + 3 * rng.random() for n in lengths], config.batch_tokens, most=20))
        rng.shuffle(batches)
        size = config.batches_per_step
        steps += [batches[start : start + size] for start in range(0, len(batches), size)]
    return steps


def _pooled(weights: Sequence[nn.Parameter], vectors: Tensor) -> Tensor:
    """Each process had some of a step's batches. Afterwards all have the whole step's gradients and vectors."""
    gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
    add_up([*gradients, vectors])
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient
    return vectors


def tune(
    encoder: TextEncoder,
    head: TextHead,
    examples: Examples,
    config: TuningConfig,
    loss: LossConfig,
    seed: int,
    checkpoint: Path,
) -> Tensor:
    """Train `encoder` and `head` in place, and return each example's vector.

    A vector is the one that the last epoch saw just before it learned from that text. That saves a pass
    over the corpus, and is nearer to what an unseen text gets.
    """
    steps = _steps([len(state) for state in examples.states], config, seed)
    model = nn.ParameterDict({name.replace(".", "/"): weight for name, weight in encoder.tunable().items()})
    head.to(encoder.device)
    groups = [{"params": model.parameters()}, {"params": head.parameters()}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {"model": model, "head": head, "optimizer": optimizer}
    vectors, done = torch.zeros(len(examples.states), encoder.width), 0
    found = team().is_main_process and checkpoint.exists()
    (saved,) = broadcast_object_list([torch.load(checkpoint, map_location="cpu", weights_only=True) if found else None])
    if saved:
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        vectors, done = saved["vectors"], saved["done"]
    saved_at = time.monotonic()
    for step in track(steps[done:], "Fine-tuning the text encoder", len(steps), done):
        done += 1
        pace = min(done / math.ceil(_WARM_UP * len(steps)), (len(steps) - done + 1) / len(steps))
        for group, rate in zip(optimizer.param_groups, (config.learning_rate, config.head_learning_rate), strict=True):
            group["lr"] = rate * pace
        rows = [index for batch in step for index in batch]
        vectors[rows] = 0
        for batch in step[team().process_index :: team().num_processes]:
            encoded = encoder([examples.states[index] for index in batch])
            vectors[batch] = encoded.detach().cpu()
            labels = examples.labels.take(batch).to(encoder.device)
            junk, weight = examples.junk[batch].to(encoder.device), examples.weight[batch].to(encoder.device)
            ((_loss(head, encoded, labels, junk, loss) * weight).sum() / _TYPICAL_STEP).backward()
        if team().num_processes > 1:
            vectors[rows] = _pooled([*model.parameters(), *head.parameters()], vectors[rows])
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimizer.step()
        optimizer.zero_grad()
        if team().is_main_process and (done == len(steps) or time.monotonic() - saved_at > _CHECKPOINT_SECONDS):
            with atomically(checkpoint) as scratch:
                torch.save(
                    {name: part.state_dict() for name, part in parts.items()} | {"vectors": vectors, "done": done},
                    scratch,
                )
            saved_at = time.monotonic()
    head.cpu()
    return vectors


def fit_head(head: TextHead, vectors: Tensor, labels: Labels, junk: Tensor, config: LossConfig) -> None:
    """The head alone, on a frozen encoder's vectors."""

    def loss() -> Tensor:
        decay = sum(weight.square().sum() for name, weight in head.named_parameters() if "weight" in name)
        return (_loss(head, vectors, labels, junk, config).sum() + 0.05 * decay) / len(vectors)

    minimise(head.parameters(), loss, steps=100)
