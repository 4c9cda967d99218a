from collections.abc import Callable
from typing import Any

from torch.nn import functional

from operations.arrays import Tensor
from operations.layouts import in_both_layouts
from operations.torch_side import Forms


def outputs_first(w: Tensor) -> Tensor:
    return w.movedim((-1, -2), (0, 1))


def convolution(
    stride: int = 1, padding: int | None = None, dilation: int = 1, arrange: Callable[[Tensor], Tensor] = outputs_first
) -> list[Any]:
    """Without a padding, the result is as large as the image."""

    def convolve(x: Tensor, w: Tensor) -> Tensor:
        amount = w.shape[-1] // 2 * dilation if padding is None else padding
        groups = x.shape[1] // w.shape[1]
        if x.dim() == 3:  # only images and volumes can have their channels last
            return functional.conv2d(
                x.unsqueeze(2), w.unsqueeze(2), None, stride, (0, amount), dilation, groups
            ).squeeze(2)
        function = functional.conv2d if x.dim() == 4 else functional.conv3d
        return function(x, w, None, stride, amount, dilation, groups)

    return in_both_layouts(convolve, arrange)


def depthwise(**settings: int) -> list[Any]:
    return convolution(**settings, arrange=lambda w: outputs_first(w.flatten(-2).unsqueeze(-2)))


FORMS: Forms = {
    "conv2d": convolution(),
    "conv2d_stride_2": convolution(2, 1),
    "conv2d_stem": convolution(2, 3),
    "conv2d_stride_3": convolution(3, 2),
    "conv1d_stride_4": convolution(4, 2),
    "conv3d_stride_2": convolution(2, 1),
    "conv2d_transpose": in_both_layouts(lambda x, w: functional.conv_transpose2d(x, w, None, 2, 1), outputs_first),
    "depthwise": depthwise(),
    "depthwise_stride_2": depthwise(stride=2),
    "depthwise_dilated": depthwise(dilation=2),
    "depthwise_1d": depthwise(),
    "grouped": convolution(),
    "grouped_stride_2": convolution(2, 1),
}
