from typing import Any

from torch.nn import functional

from operations.layouts import in_both_layouts
from operations.torch_side import Forms


def pooling(kind: str, size: int, stride: int, padding: int = 0) -> list[Any]:
    def pool(x: Any) -> Any:
        options = {"count_include_pad": False} if kind == "avg" else {}
        if x.dim() == 3:  # only images and volumes can have their channels last
            return getattr(functional, f"{kind}_pool2d")(
                x.unsqueeze(2), (1, size), stride, (0, padding), **options
            ).squeeze(2)
        return getattr(functional, f"{kind}_pool{x.dim() - 2}d")(x, size, stride, padding, **options)

    return in_both_layouts(pool)


FORMS: Forms = {
    "max_2": pooling("max", 2, 2),
    "max_4": pooling("max", 4, 4),
    "max_3_stride_2": pooling("max", 3, 2, 1),
    "max_3_stride_1": pooling("max", 3, 1, 1),
    "max_5_stride_1": pooling("max", 5, 1, 2),
    "avg_2": pooling("avg", 2, 2),
    "avg_7": pooling("avg", 7, 7),
    "avg_3_stride_2": pooling("avg", 3, 2, 1),
    "avg_3_stride_1": pooling("avg", 3, 1, 1),
}
