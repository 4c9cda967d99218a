import torch

from operations.arrays import Tensor
from operations.torch_side import Form, Forms


def with_order_of_rows(factors: Tensor, exchanges: Tensor) -> tuple[Tensor, Tensor]:
    return factors, torch.lu_unpack(factors, exchanges)[0].argmax(-2)


FORMS: Forms = {
    "inverse": torch.linalg.inv,
    "qr": torch.linalg.qr,
    "lu": Form(torch.linalg.lu_factor, finish=with_order_of_rows),
    "determinant": torch.linalg.det,
    "slogdet": lambda x: torch.linalg.slogdet(x).logabsdet,
    "signed_slogdet": torch.linalg.slogdet,
}
