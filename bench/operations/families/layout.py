import torch
from torch.nn import functional

from operations.torch_side import Forms

FORMS: Forms = {
    "reverse_last": lambda x: x.flip(-1),
    "mirror_image": lambda x: x.flip(1),
    "transpose": lambda x: x.mT.contiguous(),
    "channels_last": lambda x: x.permute(0, 2, 3, 1).contiguous(),
    "channels_first": lambda x: x.permute(0, 3, 1, 2).contiguous(),
    "swap_middle": lambda x: x.transpose(1, 2).contiguous(),
    "every_second": lambda x: x[:, ::2].contiguous(),
    "one_channel": lambda x: x[:, 1].contiguous(),
    "tile_last": [lambda x: x.repeat(1, 4), lambda x: torch.cat([x] * 4, 1)],
    "pad_last": lambda x: functional.pad(x, (0, 1)),
    "pad_image": lambda x: functional.pad(x, (1, 1, 1, 1)),
    "pad_reflecting": lambda x: functional.pad(x, (2, 2, 2, 2), mode="reflect"),
    "concat_last": lambda a, b: torch.cat([a, b], 1),
    "stack_last": lambda a, b: torch.stack([a, b], 1),
    "lower_triangle": torch.tril,
}
