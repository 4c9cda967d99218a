"""JAX, with each step as one jitted function that updates its state in place."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp

from peers.models import NORM_EPSILON, Inputs, Peer, Step, adam
from peers.problem import Problem, Tensor

State = dict[str, Inputs]  # each variable with its two moments


class Jax(Peer):
    def __init__(self, threads: int) -> None:
        """XLA takes a thread for each processor that the process may use."""
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.array, self.nn, self.permute, self.gelu = jnp, jax.nn, jnp.transpose, jax.nn.gelu

    def normalize(self, x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        return jax.nn.standardize(x, epsilon=NORM_EPSILON) * gamma + beta

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return jax.nn.softmax(queries @ keys.mT * queries.shape[-1] ** -0.5) @ values

    def convolve(self, x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        return (
            jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")) + bias
        )

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1))

    def scan_cell(self, projected: Tensor, kernel: Tensor) -> Tensor:
        def advance(state: Tensor, row: Tensor) -> tuple[Tensor, Tensor]:
            state = self.cell(state[0], row + state[1] @ kernel)
            return state, state[1]

        zeros = jnp.zeros((projected.shape[1], kernel.shape[0]), kernel.dtype)
        return jax.lax.scan(advance, (zeros, zeros), projected)[1]

    def forms(self, problem: Problem) -> Iterator[Step]:
        """Small programs are faster without the YNNPACK fusions, in the versions that have them."""
        yield from self.compiled(problem, {})
        options = {"xla_cpu_experimental_ynn_fusion_type": ""}
        try:
            jax.jit(jnp.sin, compiler_options=options)(1.0)
        except jax.errors.JaxRuntimeError:
            return
        yield from self.compiled(problem, options)

    def compiled(self, problem: Problem, options: dict[str, str]) -> Iterator[Step]:
        """For inference, weights are arguments in one form, and in another constants, which XLA may fold and pack."""
        model = self.model_for(problem)
        variables, inputs = jax.tree.map(jnp.array, (problem.variables, problem.inputs))
        if problem.workload.infers:
            infer = jax.jit(model, compiler_options=options)
            yield lambda: infer(variables, inputs).block_until_ready()
            if variables:
                frozen = jax.jit(partial(model, problem.variables), compiler_options=options)
                yield lambda: frozen(inputs).block_until_ready()
            return

        def update(state: State, count: Tensor, inputs: Inputs) -> tuple[State, Tensor, Tensor]:
            loss, gradients = None, {"weights": inputs[0]}
            if problem.workload.trains:
                loss, gradients = jax.value_and_grad(model)({name: slots[0] for name, slots in state.items()}, inputs)
            new = {name: adam(w, m, v, gradients[name], count, jnp.sqrt) for name, (w, m, v) in state.items()}
            return jax.tree.map(lambda value, old: value.astype(old.dtype), new, state), count + 1, loss

        train = jax.jit(update, donate_argnums=(0, 1), compiler_options=options)
        state = {name: [w, jnp.zeros_like(w), jnp.zeros_like(w)] for name, w in variables.items()}
        count = jnp.ones((), jnp.float32)

        def step() -> Tensor:
            nonlocal state, count
            state, count, loss = train(state, count, inputs)
            return (state["weights"][0] if loss is None else loss).block_until_ready()

        yield step
