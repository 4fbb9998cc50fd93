"""A dataclass of arrays that each have one row for each book."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, get_type_hints

import numpy as np


@dataclass
class Batch:
    """Fields may be NumPy arrays, tensors, dicts of them or other batches. Any other field belongs to the whole batch."""

    def map(self, function: Callable[..., Any], *others: Self) -> Self:
        """Apply `function` to each array, with the arrays of the same name in `others`."""

        def apply(value: Any, *rest: Any) -> Any:
            if isinstance(value, Batch):
                return value.map(function, *rest)
            if isinstance(value, dict):
                return {key: apply(part, *(other[key] for other in rest)) for key, part in value.items()}
            return function(value, *rest) if hasattr(value, "shape") else value

        names = [field.name for field in fields(self)]
        return replace(self, **{name: apply(*(getattr(batch, name) for batch in (self, *others))) for name in names})

    def __getitem__(self, rows: Any) -> Self:
        return self.map(lambda array: array[rows])

    def __len__(self) -> int:
        return len(next(iter(self.arrays().values())))

    def to(self, device: Any) -> Self:
        return self.map(lambda tensor: tensor.to(device))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        import torch

        return batches[0].map(
            lambda *parts: np.concatenate(parts) if isinstance(parts[0], np.ndarray) else torch.cat(parts), *batches[1:]
        )

    def arrays(self) -> dict[str, Any]:
        """The arrays by name. Those of a nested batch have dotted names."""
        found: dict[str, Any] = {}
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), Batch):
                found |= prefixed(field.name, value.arrays())
            elif hasattr(value, "shape"):
                found[field.name] = value
        return found

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        """The inverse of `arrays`."""
        return cls(
            **{
                name: kind.from_arrays(section(name, arrays)) if issubclass(kind, Batch) else arrays[name]
                for name, kind in get_type_hints(cls).items()
            }
        )


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `prefixed`: the arrays under one prefix, without it."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
