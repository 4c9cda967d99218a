from collections.abc import Callable

import torch

from operations.arrays import Tensor
from operations.torch_side import Form, Forms


def draw(function: Callable[..., Tensor]) -> Form:
    """The generators differ, so only the mean and the deviation are compared."""
    return Form(function, digest=lambda x: torch.stack(torch.std_mean(x.double())), tolerance=0.05)


FORMS: Forms = {
    "uniform": draw(lambda: torch.rand(1000, 1000)),
    "normal": draw(lambda: torch.randn(1000, 1000)),
    "normal_double": draw(lambda: torch.randn(300, 333, dtype=torch.float64)),
    "truncated_normal": draw(lambda: torch.nn.init.trunc_normal_(torch.empty(300, 333))),
    "categorical_1": draw(lambda logits: logits.softmax(-1).multinomial(1, replacement=True)),
    "categorical_1000": draw(lambda logits: logits.softmax(-1).multinomial(1000, replacement=True)),
    "dropout": draw(lambda x: torch.dropout(x, 0.1, True)),
}
