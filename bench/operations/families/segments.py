import torch

from operations.arrays import Tensor
from operations.torch_side import Form, Forms


def segment_sum(x: Tensor, segments: Tensor) -> Tensor:
    return x.new_zeros(1000, *x.shape[1:]).index_add_(0, segments, x)


def segment_mean(x: Tensor, segments: Tensor) -> Tensor:
    return segment_sum(x, segments).div_(segments.bincount(minlength=1000).clamp_(min=1)[:, None])


def with_count(chosen: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """weft's result has room for every row, and it also writes the zeros."""
    return torch.cat([chosen, chosen.new_zeros(mask.numel() - len(chosen), *chosen.shape[1:])]), mask.sum()


def sparse_matmul(indices: Tensor, values: Tensor, b: Tensor) -> Tensor:
    return torch.sparse_coo_tensor(indices.t(), values, (2000, 2000), check_invariants=False) @ b


FORMS: Forms = {
    "segment_sum": segment_sum,
    "segment_mean": segment_mean,
    "boolean_mask": [
        Form(lambda x, mask: (x[mask], mask), finish=with_count),
        Form(lambda x, mask: (x.index_select(0, mask.nonzero()[:, 0]), mask), finish=with_count),
    ],
    "coordinates": Form(lambda mask: (mask.nonzero(), mask), finish=with_count),
    "sparse_matmul": sparse_matmul,
}
