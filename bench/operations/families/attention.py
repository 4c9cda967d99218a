from functools import partial

from torch.nn import functional

from operations.arrays import Tensor
from operations.torch_side import Forms

attend = functional.scaled_dot_product_attention


def composed_if_short(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """For a long text, all its scores would take gigabytes."""
    return (q * q.shape[-1] ** -0.5 @ k.mT).softmax(-1) @ v if q.shape[-2] <= 1000 else attend(q, k, v)


FORMS: Forms = {
    "causal": partial(attend, is_causal=True),
    "full": [attend, composed_if_short],
    "grouped": partial(attend, enable_gqa=True),
}
