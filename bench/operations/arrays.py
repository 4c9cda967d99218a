"""The arrays that a case describes, and their values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

Tensor = Any


@dataclass
class Array:
    type: str
    shape: list[int]
    values: str
    bound: int
    differentiated: bool

    def empty(self) -> Tensor:
        return torch.empty(self.shape, dtype=getattr(torch, self.type))

    def filled(self) -> Tensor:
        return self.empty().copy_(FILLS[self.values](self))


def invertible(array: Array) -> Tensor:
    """Well conditioned, with a determinant near 1 in magnitude, and with rows in an order that needs pivoting."""
    order = array.shape[-1]
    return (torch.eye(order) + torch.randn(array.shape) / (4 * math.sqrt(order)))[..., torch.randperm(order), :]


FILLS: dict[str, Callable[[Array], Tensor]] = {
    "normal": lambda array: torch.randn(array.shape),
    "positive": lambda array: torch.rand(array.shape) * 2 + 0.1,
    "probabilities": lambda array: torch.randn(array.shape).softmax(-1),
    "near_one": lambda array: 1 + torch.randn(array.shape) / 1000,
    "distinct": lambda array: torch.randperm(math.prod(array.shape)).view(array.shape) - math.prod(array.shape) // 2,
    "invertible": invertible,
    "ids": lambda array: torch.randint(array.bound, array.shape),
    "sorted_ids": lambda array: torch.randint(array.bound, array.shape).sort().values,
    "mask": lambda array: torch.rand(array.shape) < 0.5,
    "variable": lambda array: torch.zeros(array.shape),  # until weft's initializer writes it
}
