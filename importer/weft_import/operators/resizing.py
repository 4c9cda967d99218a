"""Resize, as nn::resize where that places the pixels alike, and otherwise as positions along one axis after another."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import require
from ..graph.arithmetic import add, apply, cast, clip, divide, multiply, subtract, where
from ..graph.extents import Size, limits, listed
from ..graph.layout import along, arange, gather, move_axis, transpose, with_size
from ..graph.values import Value, call, sizes
from ..nodes import Node, operator, static

GRIDS = {"half_pixel": "", "align_corners": "weft::align_corners", "asymmetric": "weft::asymmetric"}
ROUNDINGS = {
    "floor": ("floor", 0),
    "ceil": ("ceil", 0),
    "round_prefer_floor": ("ceil", -0.5),
    "round_prefer_ceil": ("floor", 0.5),
}


@dataclass
class Axis:
    old: Size
    new: Size
    scale: float | None = None  # if it is not new / old
    crop: tuple[float, float] = (0, 1)


def axes_of(node: Node) -> dict[int, Axis]:
    x = node[0]
    axes = [x.axis(axis) for axis in node.get("axes", range(x.rank))]
    policy = node.get("keep_aspect_ratio_policy", "stretch")
    wanted = node.sizes(3) if node.optional(3) and node[3].shape != (0,) else None
    if wanted and policy == "stretch":
        return {axis: Axis(x.shape[axis], new) for axis, new in zip(axes, wanted, strict=True)}
    if wanted:
        ratios = (static(new) / static(x.shape[axis]) for axis, new in zip(axes, wanted, strict=True))
        ratio = min(ratios) if policy == "not_larger" else max(ratios)
        return {axis: Axis(x.shape[axis], int(ratio * static(x.shape[axis]) + 0.5), ratio) for axis in axes}
    found = {}
    for axis, scale in zip(axes, node.array(2).tolist(), strict=True):
        old = x.shape[axis]
        top, bottom = scale.as_integer_ratio()
        new = math.floor(np.float32(scale) * np.float32(old)) if isinstance(old, int) else old * top // bottom
        require(isinstance(old, int) or bottom <= 1024, f"the scale {scale} needs a fixed size (see --dim)")
        found[axis] = Axis(old, new, None if new * bottom == old * top else scale)
    return found


def positions(axis: Axis, grid: str) -> Value:
    pixels, old, new = arange(axis.new, "float64"), sizes(axis.old, "float64"), sizes(axis.new, "float64")
    exact = new if axis.scale is None else multiply(old, axis.scale)

    def shrunk(x: Value) -> Value:
        return divide(multiply(x, old), new) if axis.scale is None else divide(x, axis.scale)

    if grid == "asymmetric":
        return shrunk(pixels)
    if grid in ("align_corners", "tf_crop_and_resize"):
        first, last = axis.crop
        share = divide(multiply(pixels, subtract(old, 1)), apply("weft::maximum", subtract(new, 1), 1))
        start = first if axis.new != 1 or grid == "align_corners" else (first + last) / 2
        return (
            share if grid == "align_corners" else add(multiply(share, last - first), multiply(subtract(old, 1), start))
        )
    centres = shrunk(add(pixels, 0.5))
    if grid == "tf_half_pixel_for_nn":
        return centres
    if grid == "half_pixel_symmetric":
        centres = add(centres, multiply(multiply(old, 0.5), subtract(1, divide(new, exact))))
    require(grid in ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric"), "its coordinates are not supported")
    return (
        where(apply(">", new, 1), subtract(centres, 0.5), 0) if grid == "pytorch_half_pixel" else subtract(centres, 0.5)
    )


def method_of(node: Node) -> list[str]:
    mode, cubic = node.get("mode", "nearest"), (node.get("cubic_coeff_a", -0.75), node.get("exclude_outside", 0))
    if mode != "cubic":
        return ["weft::interpolation::nearest"] * (mode == "nearest")
    require(cubic in ((-0.75, 0), (-0.5, 1)), "only the cubics of PyTorch and of TensorFlow are supported")
    return ["weft::interpolation::bicubic" if cubic[1] else "weft::sharp_cubic"]


def plain_grid(grid: str, rounding: str | None, axes: list[Axis]) -> str | None:
    """The key of GRIDS for which nn::resize gives the same."""
    if grid == "pytorch_half_pixel" and all(isinstance(axis.new, int) and axis.new > 1 for axis in axes):
        grid = "half_pixel"
    if (grid, rounding) == ("tf_half_pixel_for_nn", "floor"):
        grid, rounding = "half_pixel", "round_prefer_ceil"
    rounds_alike = rounding in (None, "floor" if grid == "asymmetric" else "round_prefer_ceil")
    return grid if grid in GRIDS and rounds_alike and all(axis.scale is None for axis in axes) else None


def resample(x: Value, number: int, places: Value, method: list[str], rounding: str | None) -> Value:
    if x.kind == "transpose":
        return transpose(resample(x.operands[0], x.settings[number], places, method, rounding), x.settings)
    if rounding is None:
        shape = with_size(x.shape, number, places.shape[0])
        return call("resize", f"weft::interpolate<{listed([number, *method])}>", x.dtype, shape, x, places)
    function, shift = ROUNDINGS[rounding]
    nearest = cast(apply(f"weft::{function}", add(places, shift) if shift else places), "int64")
    return gather(x, clip(nearest, 0, sizes(x.shape[number] - 1)), number)


@operator("Resize")
def resize(node: Node) -> Value:
    x, axes, method = node[0], axes_of(node), method_of(node)
    grid, outside = node.get("coordinate_transformation_mode", "half_pixel"), node.get("extrapolation_value", 0.0)
    nearest_mode = node.get("nearest_mode", "round_prefer_floor")
    rounding = nearest_mode if node.get("mode", "nearest") == "nearest" else None
    require(x.is_real or rounding, "only nearest is supported for integers")
    if grid == "tf_crop_and_resize":
        for axis, crop in zip(axes.values(), node.array(1).reshape(2, -1).T.tolist(), strict=True):
            axis.crop = tuple(crop)
    axes = {i: axis for i, axis in axes.items() if axis != Axis(axis.old, axis.old)}
    if node.get("antialias"):
        require(all(limits(axis.new - axis.old)[0] >= 0 for axis in axes.values()), "antialiasing is not supported")
    plain = plain_grid(grid, rounding, list(axes.values()))
    if plain and axes and min(axes) >= 2:
        lengths = [axes[i].new if i in axes else x.shape[i] for i in range(2, x.rank)]
        code = f"nn::resize<{listed([*lengths, *method, *filter(None, [GRIDS[plain]])])}>"
        return move_axis(call("resize", code, x.dtype, (x.shape[0], *lengths, x.shape[1]), move_axis(x, 1, -1)), -1, 1)
    places = {number: positions(axis, grid) for number, axis in axes.items()}
    for number in axes:
        x = resample(x, number, places[number], method, rounding)
    for number in axes if grid == "tf_crop_and_resize" else []:
        is_within = apply(
            "&&", apply(">=", places[number], 0), apply("<=", places[number], sizes(axes[number].old - 1, "float64"))
        )
        x = where(along(is_within, number, x.rank), x, outside)
    return x
