import torch

from operations.torch_side import Forms

FORMS: Forms = {
    "matmul": torch.matmul,
    "einsum_scores": lambda q, k: torch.einsum("bqhd,bkhd->bhqk", q, k),
    "einsum_row_dots": [lambda a, b: torch.einsum("ij,ij->i", a, b), torch.linalg.vecdot],
}
