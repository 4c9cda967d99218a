from collections.abc import Callable

from torch.nn import functional

from operations.arrays import Tensor
from operations.torch_side import Form, Forms


def in_both_layouts(function: Callable[..., Tensor]) -> list[Callable[..., Tensor] | Form]:
    """For a function of an image whose second axis is the channels, which may lie first or last in memory."""

    def on_image(x: Tensor, *rest: Tensor) -> Tensor:
        return function(x.permute(0, 3, 1, 2), *rest).permute(0, 2, 3, 1)

    return [on_image, Form(on_image, lambda x, *rest: (x.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1), *rest))]


FORMS: Forms = {
    "softmax": lambda x: x.softmax(-1),
    "log_softmax_middle": lambda x: x.log_softmax(1),
    "cross_entropy": lambda labels, x: functional.cross_entropy(x, labels, reduction="none"),
    "sigmoid_cross_entropy": lambda labels, x: functional.binary_cross_entropy_with_logits(x, labels, reduction="none"),
    "layer_norm": lambda x, gamma, beta: functional.layer_norm(x, gamma.shape, gamma, beta, 1e-6),
    "batch_norm": in_both_layouts(lambda x, *affine: functional.batch_norm(x, None, None, *affine, True, eps=1e-3)),
    "group_norm": in_both_layouts(lambda x, gamma, beta: functional.group_norm(x, 32, gamma, beta)),
}
