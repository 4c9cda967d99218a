"""Finds runs of equal blocks with weights of their own. Each becomes one function, and a chain of them a `repeat`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

import numpy as np

from ..graph.extents import Extent
from ..graph.loops import function, nest, parameter, unpacked
from ..graph.values import Value, call, in_order, places
from ..paths import Path
from .variables import Variables, identity, in_scope, numbered, path_of, scope_value

MIN_VALUES, MAX_ARGUMENTS = 3, 6


@dataclass
class Run:
    blocks: list[list[Value]]
    arguments: list[tuple[Value, ...]]  # for each parameter, what each block takes
    results: list[int]  # places in a block
    is_chain: bool  # each block takes the results of the one before, in their order, and nothing else reads those


def module_of(block: Sequence[Value]) -> Path:
    return tuple(commonprefix([path_of(x)[:-1] for x in block if x.weights and len(path_of(x)) > 1]))


def within(path: Path, module: Path) -> Path:
    return path[len(module) :] if path[: len(module)] == module else path


class Search:
    def __init__(self, results: Sequence[Value]) -> None:
        everything = in_order(results)
        self.readers: dict[Value, list[Value | None]] = defaultdict(list, {x: [None] for x in results})
        depths: dict[Value, int] = {}  # of what follows from weights
        in_loops: set[Value] = set()
        for x in everything:
            for y in x.operands:
                self.readers[y].append(x)
            if (x.weights and x.kind != "table") or any(y in depths for y in x.operands):
                depths[x] = 1 + max((depths.get(y, 0) for y in x.operands), default=0)
            if x.kind == "parameter" or (x.kind != "function" and in_loops.intersection(x.operands)):
                in_loops.add(x)
        self.sharers = Counter(identity(x) for x in everything)
        # What several blocks read comes first, and then the longest way, so that a block's values are neighbours.
        shared = [x for x in depths if self.is_read_again(x, depths)]
        ordered = in_order([*shared, *results], lambda x: sorted(x.operands, key=lambda y: -depths.get(y, 0)))
        self.values = [x for x in ordered if x in depths and x not in in_loops]

    def is_read_again(self, x: Value, depths: dict[Value, int]) -> bool:
        """In the same way, at another depth."""
        reads = {(self.signature(y), depths.get(y)) for y in self.readers[x] if y}
        return len(reads) > len({signature for signature, _ in reads})

    def is_own(self, x: Value) -> bool:
        return bool(x.weights) and self.sharers[identity(x)] == 1

    def signature(self, x: Value) -> object:
        if x.kind == "function":
            return x
        numbers = tuple(y.code if y.kind == "literal" else None for y in x.operands)
        weights = tuple((name, w.dtype, w.shape) for name, w in x.weights.items()) if self.is_own(x) else identity(x)
        return x.code, x.dtype, x.shape, numbers, weights

    def periods(self) -> Iterator[tuple[int, int, int]]:
        """Where the signatures repeat: the first value, the end, and the period."""
        numbers: dict[object, int] = {}
        codes = np.array([numbers.setdefault(self.signature(x), len(numbers)) for x in self.values])
        found: list[tuple[int, int, int]] = []
        for period in range(MIN_VALUES, len(codes) // 2 + 1):
            edges = np.flatnonzero(np.diff(codes[:-period] == codes[period:], prepend=False, append=False))
            for first, end in edges.reshape(-1, 2).tolist():
                is_multiple = any(period % p == 0 and a <= first and end + period <= b for a, b, p in found)
                if end - first >= period and not is_multiple:
                    found.append((first, end + period, period))
                    yield found[-1]

    def run_at(self, first: int, period: int, count: int) -> Run | None:
        blocks = [self.values[first + i * period : first + (i + 1) * period] for i in range(count)]
        where = {x: (i, place) for i, block in enumerate(blocks) for place, x in enumerate(block)}
        arguments: dict[tuple[Value, ...], None] = {}
        for twins in zip(*blocks, strict=True):
            for operands in zip(*(x.operands for x in twins), strict=True):
                inner = {where[y][1] if where.get(y, (-1,))[0] == i else None for i, y in enumerate(operands)}
                if len(inner) > 1 or len({(y.dtype, y.shape) for y in operands}) > 1:
                    return None
                if inner == {None} and len(set(operands)) > 1:
                    arguments[operands] = None
        read_in = {x: {where.get(y, (-1,))[0] for y in self.readers[x]} - {i} for x, (i, _) in where.items()}  # type: ignore[arg-type]
        results = sorted({where[x][1] for x, others in read_in.items() if others})
        passed = [*(x[0] for x in arguments), *(blocks[0][place] for place in results)]
        if len(passed) > 2 * MAX_ARGUMENTS or not all(x.dtype for x in passed) or not any(map(self.is_own, blocks[0])):
            return None
        by_result = {tuple(block[place] for block in blocks[:-1]): place for place in results}
        carried = [by_result.get(argument[1:], -1) for argument in arguments]
        is_private = all(others <= {where[x][0] + 1} for x, others in read_in.items() if where[x][0] < count - 1)
        is_chain = sorted(carried) == results and is_private
        if not is_chain and period <= MIN_VALUES:
            return None
        return Run(blocks, list(arguments), carried if is_chain else results, is_chain)

    def best_runs(self) -> list[Run]:
        runs: list[Run] = []
        for first, end, period in self.periods():
            for count in {(end - first) // period, max((end - first) // period - 1, 2)}:
                runs += filter(None, (self.run_at(at, period, count) for at in range(first, end - count * period + 1)))

        def merit(run: Run) -> tuple[Any, ...]:
            saved = (len(run.blocks) - 1) * len(run.blocks[0]) * (2 if run.is_chain else 1)
            return saved // (1 + len(run.arguments)), len(module_of(run.blocks[0])), len(module_of(run.blocks[-1]))

        chosen: list[Run] = []
        taken: set[Value] = set()
        for run in sorted(runs, key=merit, reverse=True):
            if taken.isdisjoint(members := [x for block in run.blocks for x in block]):
                taken.update(members)
                chosen.append(run)
        return chosen


def may_spell_extents_differently(results: Sequence[Value], inputs: Sequence[Value]) -> bool:
    """weft may know an extent by another formula than we do. A block of a `repeat` must keep its very types."""
    has_two_names = any(
        len({x.shape[axis] for x in inputs if axis < x.rank and isinstance(x.shape[axis], Extent)}) > 1
        for axis in range(12)
    )
    return has_two_names or any(
        isinstance(size, Extent) and (not size.is_product_of_dims or (x.kind in ("conv", "pool") and axis > 0))
        for x in in_order(results)
        for axis, size in enumerate(x.shape)
    )


def chain_path(modules: Sequence[Path]) -> Path:
    first, last = modules[0], modules[-1]
    if first and list(modules) == [(*first[:-1], str(i)) for i in range(len(modules))]:
        return first[:-1] or ("blocks",)
    shared = tuple(commonprefix(modules))
    return (*shared, f"{first[len(shared)]}_to_{last[len(shared)]}" if shared not in (first, last) else "blocks")


def replace_run(run: Run, search: Search, variables: Variables, keeps_types: bool) -> dict[Value, Value]:
    """Turns the first block into the function. Gives what stands for the blocks' results."""
    body, modules = run.blocks[0], list(map(module_of, run.blocks))
    relative: dict[int, Path] = {}
    for place, x in enumerate(body):
        if search.is_own(x):
            paths = (numbered(within(path_of(x), modules[0]), number) for number in range(1, len(body) + 1))
            relative[place] = next(path for path in paths if path not in relative.values())
    if run.is_chain:
        members = [((str(i), *rest), block[at]) for i, block in enumerate(run.blocks) for at, rest in relative.items()]
        scopes = [variables.claim(chain_path(modules), members)]
    else:
        scopes = [
            variables.claim(module or ("block",), [(rest, block[at]) for at, rest in relative.items()])
            for module, block in zip(modules, run.blocks, strict=True)
        ]

    prefix = parameter("prefix")
    parameters = {argument: parameter("x", argument[0].dtype, argument[0].shape) for argument in run.arguments}
    for place, twins in enumerate(zip(*run.blocks, strict=True)):
        x = twins[0]
        x.operands = tuple(parameters.get(all_, all_[0]) for all_ in zip(*(y.operands for y in twins), strict=True))
        x.path = relative.get(place) or within(x.path or (), modules[0])
        if place in relative:
            in_scope(x, scope_value(relative[place], prefix))
    results, count = [body[place] for place in run.results], len(run.results)
    module = scopes[0][1:] if run.is_chain else tuple(word for word in scopes[0][1:] if not word.isdigit())
    name = "_".join(module[-3:]).removesuffix("blocks").removesuffix("block") + "_block"
    if run.is_chain:
        state = list(parameters.values())
        if len(run.blocks) > 2 and not keeps_types:
            results = [
                call("kept", "weft::reshape_like", x.dtype, x.shape, y, x) for x, y in zip(state, results, strict=True)
            ]
        block = function(name, [[prefix], state], nest(count), results)
        loop = "repeat" if len(run.blocks) > 2 else "unroll"  # two blocks gain more from fusion
        code = f"weft::{loop}<{len(run.blocks)}>({{0}}, {nest(count, 2)}, {{1}})"
        calls = [(run.blocks[-1], scopes[0], code, [scope_value(scopes[0]), block, *(x[0] for x in run.arguments)])]
    else:
        block = function(name, [[x] for x in (prefix, *parameters.values())], nest(count), results)
        code = f"{{0}}({places(1 + len(parameters), 1)})"
        calls = [
            (own, scope, code, [block, scope_value(scope), *(x[i] for x in run.arguments)])
            for i, (own, scope) in enumerate(zip(run.blocks, scopes, strict=True))
        ]
    replacements: dict[Value, Value] = {}
    for own, scope, code, operands in calls:
        dtype, shape = (results[0].dtype, results[0].shape) if count == 1 else ("", ())
        called = call("blocks", code, dtype, shape, *operands, path=scope[1:])
        replacements |= dict(
            zip((own[at] for at in run.results), unpacked(called, results) if count > 1 else [called], strict=True)
        )
    return replacements


def with_blocks(results: Sequence[Value], inputs: Sequence[Value], variables: Variables) -> list[Value]:
    search = Search(results)
    keeps_types = not may_spell_extents_differently(results, inputs)
    replacements: dict[Value, Value] = {}
    bodies: dict[Value, int] = {}  # a body's own readers go on reading its results
    for number, run in enumerate(search.best_runs()):
        replacements |= replace_run(run, search, variables, keeps_types)
        bodies |= dict.fromkeys(run.blocks[0], number)

    def operands_of(x: Value) -> tuple[Value, ...]:
        if x.kind != "kept" and not (
            x.kind == "function" and x.parameters[0] and x.parameters[0][0].settings == "prefix"
        ):
            x.operands = tuple(
                y if x in bodies and bodies[x] == bodies.get(y) else replacements.get(y, y) for y in x.operands
            )
        return x.operands

    results = [replacements.get(x, x) for x in results]
    in_order(results, operands_of)
    return results
