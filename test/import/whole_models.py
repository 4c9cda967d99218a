"""Small models with weights and run-time sizes, written as exporters write them. ONNX Runtime gives their results."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import onnx.parser

SIZES = {"batch": 2, "length": 5, "height": 9, "width": 12, "past": 3}


@dataclass
class Whole:
    name: str
    text: str  # an input that begins with w_ is a random weight, and its underscores are dots
    holds: list[str] = field(default_factory=list)  # what the header must have
    lacks: list[str] = field(default_factory=list)
    dims: dict[str, str] = field(default_factory=dict)

    def model_and_feeds(self) -> tuple[Any, dict[str, Any]]:
        model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 18]> g ' + self.text)
        random, feeds = np.random.default_rng(0), {}
        for info in list(model.graph.input):
            shape = [axis.dim_value or SIZES[axis.dim_param] for axis in info.type.tensor_type.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
            array = np.asarray(
                random.normal(0, 0.5, shape) if dtype.kind == "f" else random.random(shape) < 0.7
            ).astype(dtype)
            if info.name.startswith("w_"):
                model.graph.input.remove(info)
                model.graph.initializer.append(onnx.numpy_helper.from_array(array, info.name[2:].replace("_", ".")))
            else:
                feeds[info.name] = array
        for node in model.graph.node:
            node.input[:] = [name[2:].replace("_", ".") if name.startswith("w_") else name for name in node.input]
        return model, feeds


def encoder() -> Whole:
    def dense(i: int, name: str, x: str) -> str:
        return (
            f"{name}m{i} = MatMul({x}, w_layer_{i}_{name}_weight) {name}{i} = Add(w_layer_{i}_{name}_bias, {name}m{i})"
        )

    weights, nodes = "", ""
    for i in range(3):
        weights += "".join(f", float[8,8] w_layer_{i}_{n}_weight, float[8] w_layer_{i}_{n}_bias" for n in "qkvo")
        weights += f", float[8] w_layer_{i}_norm_weight, float[8] w_layer_{i}_norm_bias"
        nodes += "".join(f"{dense(i, n, f'x{i}')} {n}r{i} = Reshape({n}{i}, heads) " for n in "qkv")
        nodes += f"""
          qt{i} = Transpose<perm=[0,2,1,3]>(qr{i}) kt{i} = Transpose<perm=[0,2,3,1]>(kr{i})
          vt{i} = Transpose<perm=[0,2,1,3]>(vr{i})
          s{i} = MatMul(qt{i}, kt{i}) sd{i} = Div(s{i}, two) sm{i} = Add(sd{i}, bias) p{i} = Softmax(sm{i})
          a{i} = MatMul(p{i}, vt{i}) at{i} = Transpose<perm=[0,2,1,3]>(a{i}) ar{i} = Reshape(at{i}, shape)
          {dense(i, "o", f"ar{i}")}
          g{i} = Div(o{i}, root) e{i} = Erf(g{i}) e1{i} = Add(e{i}, one) ge{i} = Mul(o{i}, e1{i})
          gh{i} = Mul(ge{i}, half)
          r{i} = Add(gh{i}, x{i}) m{i} = ReduceMean(r{i}, last) c{i} = Sub(r{i}, m{i}) c2{i} = Pow(c{i}, two)
          var{i} = ReduceMean(c2{i}, last) ve{i} = Add(var{i}, tiny) dev{i} = Sqrt(ve{i}) n{i} = Div(c{i}, dev{i})
          ng{i} = Mul(n{i}, w_layer_{i}_norm_weight) x{i + 1} = Add(ng{i}, w_layer_{i}_norm_bias)"""
    text = f"""(float[batch,length,8] x0, int64[batch,length] mask{weights}) => (float[batch,length,8] x3)
      <float one = {{1}}, float two = {{2}}, float half = {{0.5}}, float root = {{1.4142135}}, float tiny = {{1e-5}},
       float lowest = {{-3.4028235e38}}, int64[1] last = {{-1}}, int64[2] split = {{2, 4}},
        int64[2] middle = {{1, 2}}> {{
      shape = Shape(x0) front = Shape<end=2>(x0) heads = Concat<axis=0>(front, split)
      wide = Unsqueeze(mask, middle) real = Cast<to=1>(wide) hidden = Sub(one, real) bias = Mul(hidden, lowest)
      {nodes} }}"""
    holds = ["weft::repeat<3>", "nn::dot_product_attention", "nn::gelu(", "layers::layer_norm", "weft::up_to<7>"]
    return Whole("encoder", text, holds, ["weft::erf", "softmax", "extent_value"], {"length": "..7"})


def residual_network() -> Whole:
    blocks = "".join(
        f"c{i} = Conv<pads=[1,1,1,1]>(x{i}, w_b_{i}_conv_weight) a{i} = Relu(c{i}) x{i + 1} = Add(a{i}, x{i}) "
        for i in range(3)
    )
    weights = "".join(f", float[4,4,3,3] w_b_{i}_conv_weight" for i in range(3))
    text = f"""(float[batch,3,height,width] image, float[4,3,3,3] w_stem_weight, float[4] w_g, float[4] w_b,
        float[4] w_m,
        float[4,1,1] w_slope, float[4,2,2,2] w_up_weight, float[3,6] w_fc_weight, float[3] w_fc_bias{weights})
        => (float[batch,3] y)
      <float[4] variance = {{1, 2, 3, 4}}, float[4] twice = {{1, 1, 2, 2}}> {{
      s = Conv<strides=[2,2], pads=[1,1,1,1]>(image, w_stem_weight) n = BatchNormalization(s, w_g, w_b, w_m, variance)
      p = PRelu(n, w_slope) x0 = MaxPool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(p) {blocks}
      big = Resize<mode="linear">(x3, , twice) up = ConvTranspose<strides=[2,2]>(x3, w_up_weight)
        both = Concat<axis=1>(big, up)
      mean = GlobalAveragePool(both) flat = Flatten(mean) y = Gemm<transB=1>(flat, w_fc_weight, w_fc_bias) }}"""
    return Whole(
        "residual", text, ["weft::repeat<3>", "nn::resize<", "layers::batch_normalization"], ["transpose<0, 3, 1, 2>"]
    )


def decoder() -> Whole:
    """Its layers have inputs and outputs of their own, so they are no chain."""
    layers = "".join(
        f"""k{i} = MatMul(x{i}, w_h_{i}_key_weight) all{i} = Concat<axis=1>(past{i}, k{i})
        t{i} = Transpose<perm=[0,2,1]>(all{i})
        s{i} = MatMul(x{i}, t{i}) m{i} = Where(seen, s{i}, hidden) p{i} = Softmax(m{i}) a{i} = MatMul(p{i}, all{i})
        z{i} = Sigmoid(a{i}) x{i + 1} = Mul(z{i}, a{i}) """
        for i in range(2)
    )
    text = f"""(int64[batch,length] ids, float[batch,past,4] past0, float[batch,past,4] past1,
        float[2,4] w_words_weight,
        float[16,4] w_places, float[4,4] w_h_0_key_weight, float[4,4] w_h_1_key_weight)
        => (float[batch,1,4] y, float[batch,?,4] all0, float[batch,?,4] all1)
      <int64 zero = {{0}}, int64 one = {{1}}, int64[1] ones = {{1}}, int64[1] back = {{-1}},
        int64[1] end = {{9223372036854775807}},
       float hidden = {{-inf}}> {{
      n = Shape<start=1>(ids) old = Shape<start=1, end=2>(past0) total = Add(n, old) rows = Slice(w_places, old, total)
      words = Gather(w_words_weight, ids) x0 = Add(words, rows) first = Squeeze(old) limit = Squeeze(total)
      asking = Range(first, limit, one) column = Unsqueeze(asking, ones) known = Range(zero, limit, one)
        seen = LessOrEqual(known, column)
      {layers} y = Slice(x2, back, end, ones) }}"""
    return Whole("decoder", text, ["layers::embedding<2, 4>", "nn::dot_product_attention", "nn::silu", "_block("])


def whole_models() -> Iterator[Whole]:
    yield from (encoder(), residual_network(), decoder())
    yield Whole(
        "recurrent",
        """(float[length,batch,3] x, float[2,16,3] w_w, float[2,16,4] w_r, float[2,32] w_b, float[1,6,8] w_gw,
        float[1,6,2] w_gr,
            float[1,12] w_gb) => (float[length,1,batch,2] y, float[2,batch,4] c) <int64[3] merged = {0, 0, -1},
            int32[2] lengths = {5, 3}> {
          both, h, c = LSTM<hidden_size=4, direction="bidirectional">(x, w_w, w_r, w_b, lengths)
          t = Transpose<perm=[0,2,1,3]>(both) joined = Reshape(t, merged)
          y = GRU<hidden_size=2, linear_before_reset=1>(joined, w_gw, w_gr, w_gb) }""",
        ["weft::scan_with_output<weft::reversed>"],
    )
    yield Whole(
        "control",
        """(float[batch,3] x, bool flag, float[3,3] w_step) => (float[batch,3] y, float[batch,3] grown)
          <int64 four = {4}, int64 many = {1000}, bool yes = {1}, float limit = {50}> {
          total = ReduceSum<keepdims=0>(x) is_small = Less(total, limit) mixed = MatMul(x, w_step)
          y = Loop<body = outer(int64 i, bool go, float[batch,3] s) => (bool on, float[batch,3] next) {
            on = Identity(go) t = Tanh(s)
            inner = Loop<body = twice(int64 j, bool c, float[batch,3] u) => (bool d, float[batch,3] v) {
              d = Identity(c) v = Add(u, t) }>(four, yes, mixed)
            next = If<then_branch = a() => (float[batch,3] p) { p = Sin(inner) },
                      else_branch = b() => (float[batch,3] q) { q = Neg(inner) }>(is_small) }>(four, yes, x)
          grown = Loop<body = growing(int64 k, bool e, float[batch,3] g) => (bool f, float[batch,3] doubled) {
            doubled = Add(g, g) size = ReduceL1<keepdims=0>(doubled) f = Less(size, limit) }>(many, yes, x) }""",
        ["weft::while_loop", "weft::cond", "decltype("],
    )
    yield Whole(
        "grouped",
        """(float[batch,4,height,width] x, float[4,4,1,1] w_a_weight, float[4,1,1] w_gamma, float[4,1,1] w_beta,
            float[4,3] w_fc_weight, float[3] w_fc_bias) => (float[batch,?,?,3] y)
          <int64[3] groups = {0, 2, -1}, float[2] ones = {1, 1}, float[2] zeros = {0, 0}, int64[2] rows = {-1, 4},
           int64[1] three = {3}, int64[2] starts = {-1, 1}, int64[2] ends = {-9223372036854775807, -2},
           int64[2] axes = {2, 3}, int64[2] steps = {-2, 3}> {
          a = Conv(x, w_a_weight) shape = Shape(a) g = Reshape(a, groups) n = InstanceNormalization(g, ones, zeros)
          back = Reshape(n, shape) scaled = Mul(back, w_gamma) shifted = Add(scaled, w_beta)
          part = Slice(shifted, starts, ends, axes, steps) last = Transpose<perm=[0,2,3,1]>(part)
          matrix = Reshape(last, rows) mixed = Gemm(matrix, w_fc_weight, w_fc_bias) front = Shape<end=3>(last)
          whole = Concat<axis=0>(front, three) y = Reshape(mixed, whole) }""",
        ["layers::group_norm<2>"],
        ["transpose<0, 3, 1, 2>", "get_variable", "reshape"],
    )
    yield Whole(
        "quantized",
        """(float[batch,length,5] x, float[3] w_bias) => (float[batch,length,3] y, int32[batch,length,3] z)
          <uint8[5,3] kernel = {0, 255, 7, 9, 200, 130, 64, 1, 99, 250, 128, 3, 77, 31, 180},
           uint8[3] zero = {128, 0, 255}, float[3] scale = {0.01, 0.02, 0.005}> {
          codes, step, origin = DynamicQuantizeLinear(x) sums = MatMulInteger(codes, kernel, origin, zero)
          reals = Cast<to=1>(sums) scales = Mul(step, scale) product = Mul(reals, scales) y = Add(product, w_bias)
          z = MatMulInteger(codes, kernel) }""",
        ["layers::dynamic_quantized_dense<3>", "weft::integer_matmul("],
        ["no_bias"],
    )
    yield Whole(
        "counted",
        """(float[5,3] x) => (float[4,3] y) <int64 zero = {0}, int64 one = {1}, int64 four = {4}, bool yes = {1}> {
          first = Gather(x, zero)
          end, total, y = Loop<body = step(int64 i, bool go, int64 t, float[3] s)
              => (bool on, int64 next, float[3] sum, float[3] out) {
            next = Add(t, one) on = Less(next, four) row = Gather(x, next) sum = Add(s, row) out = Tanh(sum)
          }>(, yes, zero, first) }""",
        ["weft::scan_with_output"],
    )
    yield Whole(
        "names",
        r"""(float[2] "class", float[2] "x\"); evil(); /*", float[2] "EOF", float[2] "inputs",
            float[2] "7 ../é")
            => (float[2] "linux", float[2] "class_", float[2] "EOF", int64[1] "std") {
          "linux" = Sum("class", "x\"); evil(); /*", "inputs")
          "class_" = Identity("linux") "std" = Shape("7 ../é") }""",
        lacks=["evil()", "/*", "../"],
    )
