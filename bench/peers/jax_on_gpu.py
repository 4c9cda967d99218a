"""JAX on its default device, in a chosen precision."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from peers.models import Step
from peers.problem import Problem, Tensor
from peers.with_jax import Jax

PRODUCTS = {"float32": "highest", "tf32": "tensorfloat32", "bfloat16": None}


class JaxOnDevice:
    def __init__(self) -> None:
        self.models = Jax(1)
        self.version = f"{jax.__version__} on {jax.devices()[0].device_kind}"

    def step_for(self, problem: Problem, precision: str) -> Step | None:
        jax.clear_caches()
        jax.config.update("jax_default_matmul_precision", PRODUCTS[precision])
        if precision == "bfloat16":
            inputs, variables = jax.tree.map(
                lambda x: x.astype(jnp.bfloat16) if x.dtype == np.float32 else x, (problem.inputs, problem.variables)
            )
            problem = replace(problem, inputs=inputs, variables=variables)
        return next(self.models.compiled(problem, {}))

    def on_host(self, result: Tensor) -> Any:
        return np.asarray(result).astype(np.float32)
