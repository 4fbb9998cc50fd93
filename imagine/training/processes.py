"""The processes that fine-tune together under `accelerate launch`. Alone, a process is a team of one."""

from collections.abc import Sequence

import torch
from accelerate import PartialState
from accelerate.utils import reduce
from torch import Tensor


def team() -> PartialState:
    """The first call joins the others, and picks this process's GPU."""
    return PartialState(cpu=not torch.cuda.is_available())


def add_up(tensors: Sequence[Tensor]) -> None:
    """Each becomes its sum over the processes."""
    flat = torch.cat([tensor.flatten().to(team().device) for tensor in tensors])
    for tensor, total in zip(tensors, reduce(flat, "sum").split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(total.view_as(tensor))
