import torch

from operations.torch_side import Forms

FORMS: Forms = {
    "sum_last": lambda x: x.sum(-1),
    "sum_first": lambda x: x.sum(0),
    "mean_middle": lambda x: x.mean(1),
    "sum_channels": lambda x: x.sum((0, 2, 3)),
    "max_last": [lambda x: x.amax(-1), lambda x: x.max(-1).values],
    "argmax_last": lambda x: x.argmax(-1),
    "argmax_first": lambda x: x.argmax(0),
    "any_last": lambda x: x.any(-1),
    "norm": lambda x: torch.linalg.vector_norm(x, dim=-1),
    "variance_first": lambda x: x.var(0, correction=0),
    "softmax_middle": lambda x: x.softmax(1),
}
