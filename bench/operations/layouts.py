"""PyTorch's two layouts of an image. Its forms of an operation take them, and weft has the channels last."""

from collections.abc import Callable
from typing import Any

from operations.arrays import Tensor
from operations.torch_side import Form


def in_both_layouts(function: Callable[..., Tensor], arrange: Callable[[Tensor], Tensor] = lambda w: w) -> list[Any]:
    """`function` takes an image [batch, channels, spatial...], and any filter as `arrange` has shaped it."""

    def channels_first(x: Tensor) -> Tensor:
        return x.contiguous()

    def channels_last(x: Tensor) -> Tensor:
        return x.movedim(1, -1).contiguous().movedim(-1, 1)

    def form(layout: Callable[[Tensor], Tensor]) -> Form:
        return Form(
            lambda *operands: function(*operands).movedim(1, -1),
            prepare=lambda x, *filters: [layout(x.movedim(-1, 1)), *(layout(arrange(w)) for w in filters)],
        )

    return [form(channels_first), form(channels_last)]
