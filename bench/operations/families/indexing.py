from collections.abc import Callable

import torch

from operations.arrays import Tensor
from operations.torch_side import Forms


def one_hot(depth: int) -> Callable[[Tensor], Tensor]:
    """torch.nn.functional.one_hot would give int64."""
    return lambda i: torch.zeros(len(i), depth).scatter_(1, i[:, None], 1.0)


FORMS: Forms = {
    "gather_rows": [lambda x, i: x.index_select(0, i), lambda x, i: x[i]],
    "gather_columns": [lambda x, i: x.index_select(1, i), lambda x, i: x[:, i]],
    "batch_gather": lambda x, i: x.gather(1, i),
    "gather_nd": lambda x, i: x[i[:, 0], i[:, 1]],
    "scatter_add": lambda x, i, updates: x.index_put((i[:, 0], i[:, 1]), updates, accumulate=True),
    "one_hot_10": one_hot(10),
    "one_hot_1000": one_hot(1000),
}
