"""PyTorch, with its fused operations, and under torch.compile."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from torch.optim.adam import adam as fused_adam

from peers.models import BETA1, BETA2, EPSILON, NORM_EPSILON, RATE, Inputs, Peer, Step, adam
from peers.problem import Problem, Tensor, Variables

# gelu_tanh(x) is x * sigmoid(x * (LINEAR + CUBIC * x * x)), and PyTorch's sigmoid is much faster than its tanh.
LINEAR = math.sqrt(8 / math.pi)
CUBIC = 0.044715 * LINEAR


class TorchBase(Peer):
    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        torch.set_num_interop_threads(1)
        torch.set_flush_denormal(True)
        self.array, self.nn, self.permute = torch, functional, torch.permute
        self.attend, self.cross_entropy = functional.scaled_dot_product_attention, functional.cross_entropy

    def linear(self, v: Variables, layer: str, x: Tensor) -> Tensor:
        return functional.linear(x, v[f"{layer}/kernel"], v[f"{layer}/bias"])

    def relu(self, x: Tensor) -> Tensor:
        return x.relu_()

    def largest(self, x: Tensor, axes: Any) -> Tensor:
        return x.amax(axes)

    def squared_error(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.mse_loss(x, y)

    def unstack(self, x: Tensor, axis: int) -> Any:
        return x.unbind(axis)

    def gelu(self, x: Tensor, approximate: bool) -> Tensor:
        return x * torch.sigmoid(x * (LINEAR + CUBIC * x * x)) if approximate else functional.gelu(x)

    def normalize(self, x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        return functional.layer_norm(x, gamma.shape, gamma, beta, NORM_EPSILON)

    def convolve(self, x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        """The permutations are views in the channels-last format."""
        return functional.conv2d(x.permute(0, 3, 1, 2), kernel, bias, padding=1).permute(0, 2, 3, 1)

    def pool(self, x: Tensor) -> Tensor:
        return functional.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)

    def lstm(self, v: Variables, inputs: Inputs) -> Tensor:
        """The oneDNN kernel behind nn.LSTM."""
        zeros = inputs[0].new_zeros(1, self.sizes[0], self.sizes[3])
        weights = (v["input"], v["recurrent"], v["bias"], torch.zeros_like(v["bias"]))
        return self.squared_error(
            torch.lstm(inputs[0], (zeros, zeros), weights, True, 1, 0.0, True, False, False)[0], inputs[1]
        )

    def load(self, problem: Problem) -> tuple[Variables, Inputs]:
        """In PyTorch's own layouts, outside the timing."""
        variables = {name: torch.tensor(w) for name, w in problem.variables.items()}
        if problem.workload.model == "lstm":
            kernel, bias = (
                w.unflatten(-1, (4, -1))[..., [0, 2, 1, 3], :].flatten(-2)
                for w in (variables["cell/kernel"], variables["cell/bias"])
            )
            width = problem.workload.sizes[2]
            variables = {"input": kernel[:width], "recurrent": kernel[width:], "bias": bias}
        for name, w in variables.items():
            is_filter = w.ndim == 4
            variables[name] = (
                w.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last) if is_filter else w.t().contiguous()
            )
        return variables, [x if x.is_floating_point() else x.long() for x in map(torch.tensor, problem.inputs)]


class Torch(TorchBase):
    """Chains of element-wise operations are written by hand to work in place."""

    def gelu_chain(self, v: Variables, inputs: Inputs) -> Tensor:
        x, gate = inputs
        z = x + v["bias"]
        activated = torch.addcmul(z.new_tensor(LINEAR), z, z, value=CUBIC).mul_(z).sigmoid_().mul_(z)
        return torch.addcmul(x, activated, gate, out=activated)

    def space_to_depth(self, v: Variables, inputs: Inputs) -> Tensor:
        batch, side, channels = self.sizes
        cells = inputs[0].view(batch, side // 2, 2, side // 2, 2 * channels).transpose(2, 3)
        return torch.add(cells.new_ones(()), cells, alpha=0.5, out=cells.new_empty(cells.shape))

    def parallel_stack(self, v: Variables, inputs: Inputs) -> Tensor:
        stacked, one = inputs[0].new_empty(len(inputs), *inputs[0].shape), inputs[0].new_ones(())
        for image, slot in zip(inputs, stacked, strict=True):
            torch.add(one, image, alpha=2, out=slot).clamp_(0, 255)
        return stacked

    def forms(self, problem: Problem) -> Iterator[Step]:
        model = self.model_for(problem)
        variables, inputs = self.load(problem)
        torch.set_grad_enabled(problem.workload.trains)
        if problem.workload.infers:
            yield lambda: model(variables, inputs)
            return
        weights = [w.requires_grad_(problem.workload.trains) for w in variables.values()]
        m, v = ([torch.zeros_like(w) for w in weights] for _ in range(2))
        counts = [torch.zeros(()) for _ in weights]
        settings = {"lr": RATE, "beta1": BETA1, "beta2": BETA2, "eps": EPSILON, "weight_decay": 0.0}

        def step() -> Tensor:
            result, gradients = weights[0], inputs
            if problem.workload.trains:
                result = model(variables, inputs)
                result.backward()
                gradients = [w.grad for w in weights]
            with torch.no_grad():
                fused_adam(weights, gradients, m, v, [], counts, fused=True, amsgrad=False, maximize=False, **settings)
            for w in weights:
                w.grad = None
            return result.detach()

        yield step

    def working_bytes(self, step: Step) -> int | None:
        """The most that PyTorch's allocator holds during a step, beyond what it held before."""
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
            step()
        events = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
        held = peak = 0
        for event in sorted(events, key=lambda event: event.start_ns()):
            held += event.nbytes()
            peak = max(peak, held)
        return peak


class TorchCompile(TorchBase):
    def __init__(self, threads: int, mode: str | None = None) -> None:
        """A mode is for a GPU."""
        super().__init__(threads)
        from torch._inductor import config, cpu_vec_isa

        if mode is None and not cpu_vec_isa.pick_vec_isa():
            raise RuntimeError("torch.compile cannot vectorize here, so its times would mislead")
        self.config, self.compile = config, partial(torch.compile, dynamic=False, fullgraph=True, mode=mode)
        config.cpp_wrapper, config.compile_threads = mode is None, 1
        self.takes_graphs = mode is not None

    def keep_in_place(self, *tensors: Tensor) -> None:
        """Or CUDA graphs would copy them in, and refuse to update them."""
        if self.takes_graphs:
            for tensor in tensors:
                torch._dynamo.mark_static_address(tensor)

    def forms(self, problem: Problem) -> Iterator[Step]:
        """Weights for inference are frozen and packed. A training step is one graph. It leaves an LSTM to PyTorch."""
        if problem.workload.model == "lstm":
            return
        model = self.model_for(problem)
        variables, inputs = self.load(problem)
        torch.compiler.reset()
        torch.set_grad_enabled(problem.workload.trains)
        # Freezing would take the inputs for constants too, once their addresses are static.
        self.config.freezing = problem.workload.infers and not self.takes_graphs
        self.keep_in_place(*inputs)
        if problem.workload.infers:
            frozen = {name: torch.nn.Parameter(w, requires_grad=False) for name, w in variables.items()}
            infer = self.compile(lambda inputs: model(frozen, inputs))
            yield lambda: infer(inputs)
            return
        state = {name: (w, torch.zeros_like(w), torch.zeros_like(w)) for name, w in variables.items()}
        count = torch.zeros(())
        self.keep_in_place(count, *(part for slots in state.values() for part in slots))

        def step() -> Tensor:
            gradients, result = {"weights": inputs[0]}, variables.get("weights")
            if problem.workload.trains:
                gradients, result = torch.func.grad_and_value(model)(variables, inputs)
            count.add_(1)
            for name, (w, m, v) in state.items():
                for target, value in zip((w, m, v), adam(w, m, v, gradients[name], count, torch.sqrt), strict=True):
                    target.copy_(value)
            return result

        yield self.compile(step)
