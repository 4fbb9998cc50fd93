"""The two ways in which weights are fitted: by L-BFGS to convergence, and by small steps on a schedule."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR


def minimise(parameters: Iterable[nn.Parameter], loss: Callable[[], Tensor], steps: int = 40) -> None:
    weights = list(parameters)
    optimizer = torch.optim.LBFGS(weights, max_iter=steps, history_size=10, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        value = loss()
        value.backward(inputs=weights)
        return value.detach()

    optimizer.step(step)


def linear_schedule(optimizer: torch.optim.Optimizer, steps: int, warm_up: float = 0.05) -> LambdaLR:
    """The learning rate rises over the first `warm_up` share of the steps, then falls to zero."""
    rising = max(math.ceil(warm_up * steps), 1)
    return LambdaLR(optimizer, lambda step: min((step + 1) / rising, 1 - step / max(steps, 1)))


def take_step(schedule: LambdaLR, loss: Tensor) -> None:
    """One gradient step on the schedule's own parameters."""
    schedule.optimizer.zero_grad()
    loss.backward(inputs=[weight for group in schedule.optimizer.param_groups for weight in group["params"]])
    schedule.optimizer.step()
    schedule.step()


def weight_penalty(module: nn.Module) -> Tensor:
    """The sum of squares of a module's weights, without its biases."""
    return torch.stack([weight.square().sum() for name, weight in module.named_parameters() if "weight" in name]).sum()
