import torch
from torch.nn import functional

from operations.torch_side import Form, Forms

FORMS: Forms = {
    "multiply": torch.mul,
    "add": torch.add,
    "and": [torch.logical_and, torch.bitwise_and],
    "where": torch.where,
    "floordiv": Form(lambda a: a // 7, lambda a: a.int()),
    "floormod": lambda a: a % 7,
    "to_float16": lambda x: x.half(),
    "to_bfloat16": lambda x: x.bfloat16(),
    "to_int64": lambda x: x.long(),
    "to_float": lambda x: x.float(),
    "pow": torch.pow,
    "pow_minus_half": lambda x: x**-0.5,
    "exp": torch.exp,
    "log": torch.log,
    "log1p": torch.log1p,
    "rsqrt": torch.rsqrt,
    "sin": torch.sin,
    "tanh": torch.tanh,
    "erf": torch.erf,
    "gelu": functional.gelu,
    "elu": functional.elu,
    "softplus": functional.softplus,
}
