"""PyTorch's forms of an operation, and what they compute for a case."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from operations.arrays import Tensor
from operations.weft_side import Case


@dataclass
class Form:
    """One way to compute an operation. A plain function stands for Form(function)."""

    # Timed. It gives a tensor or a tuple of them, with weft's shapes but any strides. A view must be made a copy.
    function: Callable[..., Any]
    # Not timed: from weft's inputs to the function's, in the layouts that PyTorch likes. Indices are already int64.
    prepare: Callable[..., Any] = lambda *inputs: inputs
    # Not timed: from the function's results to weft's, where those mean something else. Only without a gradient.
    finish: Callable[..., Any] = lambda *results: results
    # What is compared of each output, where the elements cannot be, as with random draws.
    digest: Callable[[Tensor], Tensor] = lambda output: output
    # Of the largest difference, over the largest magnitude in the output. 16-bit outputs have at least 2 epsilons.
    tolerance: float = 1e-4


# The fastest form of an operation counts.
Forms = dict[str, Callable[..., Any] | Form | list[Callable[..., Any] | Form]]


def forms_of(forms: Forms, operation: str) -> list[Form]:
    entry = forms[operation]
    return [form if isinstance(form, Form) else Form(form) for form in (entry if isinstance(entry, list) else [entry])]


def as_list(results: Any) -> list[Tensor]:
    return [results] if isinstance(results, torch.Tensor) else list(results)


def load(form: Form, case: Case, inputs: list[Tensor], seeds: list[Tensor]) -> tuple[Callable[[], Any], list[Tensor]]:
    """Gives what to time, and its outputs as weft has them."""
    given = [
        x.long() if array.values.endswith("ids") and array.type == "int32" else x.detach()
        for x, array in zip(inputs, case.inputs, strict=True)
    ]
    function = form.function
    if not case.has_gradient:
        operands = as_list(form.prepare(*given))
        return lambda: function(*operands), as_list(form.finish(*as_list(function(*operands))))

    sources = [x.requires_grad_() for x, array in zip(given, case.inputs, strict=True) if array.differentiated]
    prepared = as_list(form.prepare(*given))
    operands = [x.detach().requires_grad_(x.requires_grad) for x in prepared]
    leaves = [x for x in operands if x.requires_grad]
    results = as_list(function(*operands))
    reals = [y for y in results if y.is_floating_point()]
    seeds = [torch.empty_like(y).copy_(seed) for y, seed in zip(reals, seeds, strict=True)]

    def backward() -> Any:
        return torch.autograd.grad(reals, leaves, seeds, retain_graph=True)

    def both() -> Any:
        return torch.autograd.grad([y for y in as_list(function(*operands)) if y.is_floating_point()], leaves, seeds)

    gradients = list(torch.autograd.grad([x for x in prepared if x.requires_grad], sources, backward()))
    return (both, results + gradients) if case.has_value else (backward, gradients)


def disagreement(form: Form, by_weft: list[Tensor], by_torch: list[Tensor]) -> str | None:
    if [x.shape for x in by_weft] != [x.shape for x in by_torch]:
        return f"the shapes are {[list(x.shape) for x in by_weft]} and {[list(x.shape) for x in by_torch]}"
    for number, (ours, theirs) in enumerate(zip(by_weft, by_torch, strict=True)):
        a, b = form.digest(ours), form.digest(theirs.detach())
        tolerance = max(form.tolerance, 2 * torch.finfo(a.dtype).eps) if a.is_floating_point() else 0
        a, b = a.double(), b.double()
        difference, magnitude = (a - b).abs().max().item(), b.abs().max().item()
        if not difference <= tolerance * magnitude:
            return f"output {number} differs by {difference:.3g}, where the largest magnitude is {magnitude:.3g}"
    return None
