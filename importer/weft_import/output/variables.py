"""Gives each weight a scope, and so its name in the header and in the file."""

from collections.abc import Iterable, Sequence

from ..graph.values import Array, Value, in_order
from ..paths import Path

WEIGHT_WORDS = ("weight", "bias", "kernel", "gamma", "beta", "embeddings")


def path_of(x: Value) -> Path:
    """For a layer, what its weights' names begin with. If those say nothing, the module of its node."""
    if own := x.weights.get(""):
        return own.path or ("weight",)
    for w in x.weights.values():
        if w.path and len(w.path) > 1 and w.path[-1] in WEIGHT_WORDS:
            return w.path[:-1]
    return x.path or next(iter(x.weights.values())).path or (x.kind,)


def identity(x: Value) -> tuple[object, ...]:
    """Equal for values that share their variables."""
    return tuple(x.weights.items())


def scope_value(path: Iterable[str], outer: Value | None = None) -> Value:
    own = f'scope<"{"/".join(path)}">'
    return Value("scope", code="{0} / " + own, operands=(outer,)) if outer else Value("scope", code=own)


def numbered(path: Path, number: int) -> Path:
    return path if number == 1 else (*path[:-1], f"{path[-1]}_{number}")


def in_scope(x: Value, scope: Value) -> None:
    x.code, x.operands = x.code.replace("{scope}", f"{{{len(x.operands)}}}"), (*x.operands, scope)


class Variables:
    def __init__(self, root: str) -> None:
        self.root = root
        self.arrays: dict[str, Array] = {}

    def names_of(self, x: Value, scope: Path) -> dict[str, Array]:
        return {"/".join(filter(None, (self.root, *scope, name))): w.array for name, w in x.weights.items()}

    def claim(self, path: Path, members: Sequence[tuple[Path, Value]]) -> Path:
        """Gives the first scope like `path` under which all these values' variables have free names."""
        path = path[1:] if path[0] == self.root and len(path) > 1 else path
        for number in range(1, len(self.arrays) + 2):
            named = [self.names_of(x, (*numbered(path, number), *rest)) for rest, x in members]
            if not any(name in self.arrays for arrays in named for name in arrays):
                break
        for arrays in named:
            self.arrays |= arrays
        return (self.root, *numbered(path, number))

    def declared(self, results: list[Value]) -> list[Value]:
        """Takes the weights that no block has."""
        scopes: dict[object, Path] = {}
        for x in in_order(results):
            if "{scope}" in x.code:
                if identity(x) not in scopes:
                    scopes[identity(x)] = self.claim(path_of(x), [((), x)])
                x.path = scopes[identity(x)][1:]
                in_scope(x, scope_value(scopes[identity(x)]))
        return results
