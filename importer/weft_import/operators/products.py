"""Matrix products and determinants."""

import re
import string

from ..errors import require
from ..graph.arithmetic import add, cast, scaled
from ..graph.extents import Size, listed
from ..graph.layers import matmul
from ..graph.layout import move_axis, reshape
from ..graph.values import Value, broadcast_shape, call
from ..nodes import Node, operator


@operator("MatMul")
def product(node: Node) -> Value:
    return matmul(*node.all)


@operator("Gemm")
def gemm(node: Node) -> Value:
    a, b = (move_axis(node[i], -1, -2) if node.get(flag) else node[i] for i, flag in enumerate(["transA", "transB"]))
    alpha, beta, c = node.get("alpha", 1.0), node.get("beta", 1.0), node.optional(2)
    require(a.is_real or (alpha.is_integer() and beta.is_integer()), "it scales integers by a fraction")
    y = scaled(matmul(a, b), alpha)
    return add(y, scaled(c, beta)) if c and beta != 0 else y


@operator("Einsum")
def einsum(node: Node) -> Value:
    """Gives the axes of an ellipsis letters, and leaves out those that broadcast."""
    equation = node.get("equation").replace(" ", "")
    term = r"[A-Za-z]*(\.\.\.)?[A-Za-z]*"
    require(re.fullmatch(rf"{term}(,{term})*(->{term})?", equation), "its equation is not valid")
    left, arrow, result = equation.partition("->")
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    terms = list(zip(left.split(","), node.all, strict=True))
    counts = [x.rank - len(letters) + 3 if "..." in letters else 0 for letters, x in terms]
    batch = spare[: max(counts)]
    once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
    result = (result if arrow else "..." + "".join(once)).replace("...", batch)
    axes = [
        list(zip(letters.replace("...", batch[len(batch) - count :]), x.shape, strict=True))
        for (letters, x), count in zip(terms, counts, strict=True)
    ]
    lengths: dict[str, Size] = {}
    for letter, size in (axis for own in axes for axis in own):
        (lengths[letter],) = broadcast_shape((lengths.get(letter, 1),), (size,))
    axes = [[(letter, size) for letter, size in own if size != 1 or lengths[letter] == 1] for own in axes]
    dtype = "int32" if node[0].dtype == "uint8" else node[0].dtype
    operands = [cast(reshape(x, [size for _, size in own]), dtype) for x, own in zip(node.all, axes, strict=True)]
    spelled = listed("".join(letter for letter, _ in own) for own in axes).replace(" ", "")
    y = call("einsum", f'weft::einsum<"{spelled}->{result}">', dtype, (lengths[letter] for letter in result), *operands)
    return cast(y, node[0].dtype)


@operator("Det")
def determinant(node: Node) -> Value:
    return call("determinant", "weft::matrix_determinant", node[0].dtype, node[0].shape[:-2], node[0])
