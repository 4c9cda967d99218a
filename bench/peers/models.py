"""The models of bench/models/, over the primitives that each peer has."""

from collections.abc import Callable, Iterator
from typing import Any

from peers.problem import Problem, Tensor, Variables

Step = Callable[[], Tensor]  # returns when the work is done
Inputs = list[Tensor]

RATE, BETA1, BETA2, EPSILON = 1e-3, 0.9, 0.999, 1e-8
NORM_EPSILON = 1e-5


def adam(weights: Tensor, m: Tensor, v: Tensor, gradient: Tensor, step: Tensor, sqrt: Callable[..., Tensor]) -> Inputs:
    m = m + (gradient - m) * (1 - BETA1)
    v = v + (gradient * gradient - v) * (1 - BETA2)
    rate = RATE * sqrt(1 - BETA2**step) / (1 - BETA1**step)
    return [weights - m * rate / (sqrt(v) + EPSILON), m, v]


class Peer:
    array: Any  # functions that are spelled as NumPy's
    nn: Any
    permute: Callable[..., Tensor]
    gelu: Callable[..., Tensor]  # (x, approximate)
    normalize: Callable[..., Tensor]
    attend: Callable[..., Tensor]
    convolve: Callable[..., Tensor]
    cross_entropy: Callable[..., Tensor]
    scan_cell: Callable[..., Tensor]  # (projected inputs, recurrent kernel)
    sizes: list[int]

    def forms(self, problem: Problem) -> Iterator[Step]:
        """The ways to run a problem, of which the fastest counts."""
        raise NotImplementedError

    def published_forms(self, model: str, folder: str, text: list[int], places: list[int]) -> Iterator[Step]:
        """The same, for BERT or GPT-2."""
        raise NotImplementedError

    def working_bytes(self, step: Step) -> int | None:
        return None

    def on_host(self, result: Tensor) -> Any:
        return result

    def model_for(self, problem: Problem) -> Callable[[Variables, Inputs], Tensor]:
        self.sizes = problem.workload.sizes
        model: Callable[[Variables, Inputs], Tensor] = getattr(self, problem.workload.model)
        return model

    def linear(self, v: Variables, layer: str, x: Tensor) -> Tensor:
        return x @ v[f"{layer}/kernel"] + v[f"{layer}/bias"]

    def norm(self, v: Variables, layer: str, x: Tensor) -> Tensor:
        return self.normalize(x, v[f"{layer}/gamma"], v[f"{layer}/beta"])

    def relu(self, x: Tensor) -> Tensor:
        return self.nn.relu(x)

    def largest(self, x: Tensor, axes: Any) -> Tensor:
        return self.array.max(x, axes)

    def pool(self, x: Tensor) -> Tensor:
        batch, side, _, channels = x.shape
        return self.largest(self.array.reshape(x, (batch, side // 2, 2, side // 2, 2, channels)), (2, 4))

    def squared_error(self, x: Tensor, y: Tensor) -> Tensor:
        return self.array.mean((x - y) ** 2)

    def unstack(self, x: Tensor, axis: int) -> Any:
        return self.array.unstack(x, axis=axis)

    def cell(self, memory: Tensor, gates: Tensor) -> tuple[Tensor, Tensor]:
        admit, candidate, keep, show = self.array.split(gates, 4, axis=-1)
        memory = self.nn.sigmoid(keep) * memory + self.nn.sigmoid(admit) * self.array.tanh(candidate)
        return memory, self.nn.sigmoid(show) * self.array.tanh(memory)

    def gelu_chain(self, v: Variables, inputs: Inputs) -> Tensor:
        x, gate = inputs
        return self.gelu(x + v["bias"], True) * gate + x

    def layer_norm(self, v: Variables, inputs: Inputs) -> Tensor:
        return self.norm(v, "norm", inputs[0])

    def softmax(self, v: Variables, inputs: Inputs) -> Tensor:
        return self.nn.softmax(inputs[0], -1)

    def adam_update(self, v: Variables, inputs: Inputs) -> Tensor:
        """The gradient, which is given."""
        return inputs[0]

    def space_to_depth(self, v: Variables, inputs: Inputs) -> Tensor:
        batch, side, channels = self.sizes
        cells = self.array.reshape(inputs[0], (batch, side // 2, 2, side // 2, 2, channels))
        return self.array.reshape(self.permute(cells, (0, 1, 3, 2, 4, 5)), (batch, side // 2, side // 2, -1)) * 0.5 + 1

    def parallel_stack(self, v: Variables, inputs: Inputs) -> Tensor:
        return self.array.stack([self.array.clip(image * 2 + 1, 0, 255) for image in inputs])

    def outer_moments(self, v: Variables, inputs: Inputs) -> Tensor:
        return self.array.mean(inputs[0] * inputs[0], 1) + self.largest(inputs[0], 1)

    def matmul(self, v: Variables, inputs: Inputs) -> Tensor:
        return inputs[0] @ inputs[1]

    def dense(self, v: Variables, inputs: Inputs) -> Tensor:
        return self.relu(self.linear(v, "dense", inputs[0]))

    def attention(self, v: Variables, inputs: Inputs) -> Tensor:
        return self.attend(*inputs)

    def conv3x3(self, v: Variables, inputs: Inputs) -> Tensor:
        return self.relu(self.convolve(inputs[0], v["conv/kernel"], v["conv/bias"]))

    def regressor(self, v: Variables, inputs: Inputs) -> Tensor:
        x, y = inputs
        for layer in ("first", "second"):
            x = self.array.tanh(self.linear(v, layer, x))
        return self.squared_error(self.linear(v, "output", x), y)

    def classifier(self, v: Variables, inputs: Inputs) -> Tensor:
        x, labels = inputs
        return self.cross_entropy(self.linear(v, "output", self.relu(self.linear(v, "hidden", x))), labels)

    def cnn(self, v: Variables, inputs: Inputs) -> Tensor:
        x, labels = inputs
        for layer in ("first", "second"):
            x = self.nn.relu(self.pool(self.convolve(x, v[f"{layer}/kernel"], v[f"{layer}/bias"])))
        return self.classifier(v, [self.array.reshape(x, (self.sizes[0], -1)), labels])

    def lstm(self, v: Variables, inputs: Inputs) -> Tensor:
        batch, steps, width, _ = self.sizes
        projected = self.array.reshape(inputs[0], (-1, width)) @ v["cell/kernel"][:width] + v["cell/bias"]
        outputs = self.scan_cell(self.array.reshape(projected, (steps, batch, -1)), v["cell/kernel"][width:])
        return self.squared_error(outputs, inputs[1])

    def encoder(self, v: Variables, inputs: Inputs) -> Tensor:
        batch, length, width, heads, layers = self.sizes
        x = self.array.reshape(inputs[0], (-1, width))
        for prefix in (f"layer/{number}" for number in range(layers)):
            joint = self.array.reshape(self.linear(v, f"{prefix}/qkv", x), (batch, length, 3, heads, -1))
            mixed = self.attend(*(self.permute(part, (0, 2, 1, 3)) for part in self.unstack(joint, 2)))
            mixed = self.array.reshape(self.permute(mixed, (0, 2, 1, 3)), (-1, width))
            x = self.norm(v, f"{prefix}/first_norm", x + self.linear(v, f"{prefix}/out", mixed))
            wide = self.gelu(self.linear(v, f"{prefix}/up", x), False)
            x = self.norm(v, f"{prefix}/second_norm", x + self.linear(v, f"{prefix}/down", wide))
        return self.array.reshape(x, (batch, length, width))

    def trained_encoder(self, v: Variables, inputs: Inputs) -> Tensor:
        return self.squared_error(self.encoder(v, inputs), inputs[1])
