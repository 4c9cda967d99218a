"""Writes the program as C++: a statement for each layer and each value that is read twice, with its shape."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ..graph.arithmetic import INFIX
from ..graph.extents import listed
from ..graph.values import Value, in_order
from ..paths import MAX_LETTERS
from .names import Names

COLUMNS = 120
MAX_NESTED = 64  # characters of an expression that is written inside another
ALWAYS_NESTED = ("literal", "scope", "filled", "bias", "mask")
STATEMENTS = ("attention", "blocks", "conv", "dense", "embedding", "function", "norm", "pool", "steps")
MOVED = {"reshape": "reshaped", "transpose": "transposed", "slice": "part", "broadcast": "repeated"}
WORDS = {"+": "sum", "-": "difference", "*": "product", "/": "quotient", "%": "remainder", "-{0}": "negated"}


def homes_of(values: Sequence[Value]) -> dict[Value, Value | None]:
    """For each value, the innermost function whose parameters it needs."""
    place = {x: i for i, x in enumerate(values)}
    needs = {p: {f} for f in values for group in f.parameters for p in group}
    for x in values:
        needs.setdefault(x, set().union(*(needs[y] for y in x.operands)) - {x})
    return {x: min(functions, key=place.__getitem__, default=None) for x, functions in needs.items()}


def word_for(x: Value) -> str:
    if x.kind in WORDS:
        return WORDS[x.kind]
    return re.sub(r"^.*::|<.*|^reduce_", "", re.sub("<.*", "", x.kind)) if x.kind[0].isalpha() else "condition"


def statement(declaration: str, code: str, comment: str, indent: int) -> list[str]:
    start, note = " " * indent + declaration + " =", f"  // {comment}" * bool(comment)
    if len(f"{start} {code};{note}") <= COLUMNS:
        return [f"{start} {code};{note}"]
    deeper = " " * (indent + 4)
    if len(f"{deeper}{code};{note}") <= COLUMNS:
        return [start, f"{deeper}{code};{note}"]
    lines = [deeper]
    for piece in pieces_of(code + ";"):
        if len(lines[-1] + piece.rstrip()) > COLUMNS and lines[-1].strip():
            lines.append(deeper + " " * 4)
        lines[-1] += piece
    return [start + note, *(line.rstrip() for line in lines)]


def pieces_of(code: str) -> list[str]:
    """Cut after the outermost commas and operators that lie outside angle brackets."""
    cuts, depth, angles = [], 0, 0
    for token in re.finditer(r"[()]|(?<=\w)<|(?<! )>|, | [-+*/] ", code):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        angles += {"<": 1, ">": -1}.get(token[0], 0)
        if token[0].endswith(" ") and angles == 0:
            cuts.append((depth, token.end()))
    ends = [end for depth, end in cuts if depth == min(cuts)[0]]
    return [code[first:end] for first, end in zip([0, *ends], [*ends, len(code)], strict=True)]


class Writer:
    def __init__(self, results: Sequence[Value], identifiers: dict[Value, str]) -> None:
        values = in_order(results)
        self.homes, self.identifiers = homes_of(values), identifiers
        self.readers = Counter(y for x in values for y in x.operands)
        self.last_reader = {y: x for x in values for y in x.operands}
        self.members = defaultdict(list)
        for x in values:
            self.members[self.homes[x]].append(x)
        self.nested: dict[Value, str] = {}

    def operand(self, x: Value, home: Value | None) -> str:
        if x in self.nested:
            return self.nested[x]
        name = self.identifiers[x]
        return name if self.homes[x] in (None, home) else f"decltype({name}){{}}"  # a loop's function captures nothing

    def code_of(self, x: Value, home: Value | None) -> str:
        texts = [self.operand(y, home) for y in x.operands]
        is_prefix = x.kind in ("-{0}", "!{0}")
        for i, y in enumerate(x.operands):
            if y in self.nested and (is_prefix or x.kind in INFIX):
                outer, inner = INFIX.get(x.kind, 6), INFIX.get(y.kind, 6 if is_prefix and texts[i][0] in "-!" else 7)
                if inner < outer or (inner == outer and (i == 1 or outer in (2, 3, 6))):
                    texts[i] = f"({texts[i]})"
        return x.code.format(*texts)

    def is_nested(self, x: Value, code: str) -> bool:
        if x in self.identifiers or x.kind == "function":
            return False
        if x.kind in ALWAYS_NESTED:
            return True
        reader = self.last_reader[x]
        if reader.kind == "function":
            return self.readers[x] == 1 and self.homes[x] is reader and len(code) * len(reader.operands) <= 100
        room = min(
            max(100 - len(reader.code) - sum(len(y.code) for y in reader.operands if y.kind == "scope"), 32), MAX_NESTED
        )
        is_plain = x.kind not in STATEMENTS and reader.kind != "bias" and self.homes[x] is self.homes[reader]
        return self.readers[x] == 1 and is_plain and (len(code) <= room or x.kind == "variable")

    def source_of(self, x: Value) -> str | None:
        """The name of what x only moves."""
        while x.kind in MOVED and x not in self.identifiers:
            x = x.operands[0]
        return self.identifiers.get(x)

    def name_for(self, x: Value, names: Names, is_local: bool) -> str:
        if x.kind == "function":
            return names.identifier(x.settings)
        if self.last_reader[x].kind == "bias":
            return names.identifier("mask_bias")
        if x.kind in MOVED and (source := self.source_of(x)) and len(source) <= 24:
            return names.identifier(f"{source}_{'heads' if self.last_reader[x].kind == 'attention' else MOVED[x.kind]}")
        path, word = x.path or (), word_for(x)
        if not (x.weights or x.kind == "blocks" or (path and word in path[-1].lower())):
            path = (*path, word)
        first = 1 if is_local else max(count for count in (1, 2, 3) if count == 1 or len("_".join(path[-count:])) <= 30)
        endings = [path[-count:] for count in range(first, 6)]
        candidates = [
            "_".join(words)
            for words in endings
            if words and not words[0][0].isdigit() and len("_".join(words)) <= MAX_LETTERS
        ]
        return names.identifier(*candidates or ["_".join(path[-2:]) or word])

    def body(self, home: Value | None, names: Names, indent: int) -> list[str]:
        lines: list[str] = []
        declaration = "const auto " if home else "inline constexpr auto "
        for x in self.members[home]:
            if x.kind in ("input", "parameter"):
                continue
            code = "" if x.kind == "function" else self.code_of(x, home)
            if self.is_nested(x, code):
                self.nested[x] = code
                continue
            if x not in self.identifiers:
                self.identifiers[x] = self.name_for(x, names, home is not None)
            if x.kind == "function":
                lines += ["", *self.function(x, declaration + self.identifiers[x], Names(names), indent), ""]
            else:
                lines += statement(
                    declaration + self.identifiers[x], code, f"[{listed(x.shape)}]" * bool(x.dtype), indent
                )
        return lines

    def function(self, f: Value, declaration: str, names: Names, indent: int) -> list[str]:
        parameters, lines, margin = [], [], " " * (indent + 2)
        for group in f.parameters:
            used = [p for p in group if self.readers[p]]
            for p in used:
                self.identifiers[p] = (
                    "prefix" if p.settings == "prefix" else names.identifier(p.settings, *"hyz" * (p.settings == "x"))
                )
            whole = "" if not used else self.identifiers[used[0]] if len(group) == 1 else names.identifier("several")
            parameters.append(f"auto {whole}".rstrip())
            if len(group) > 1:
                lines += [
                    f"{margin}const auto {self.identifiers[p]} = std::get<{group.index(p)}>({whole});" for p in used
                ]
        lines += self.body(f, names, indent + 2)
        return [
            f"{' ' * indent}{declaration} = []({listed(parameters)}) {{",
            *lines,
            f"{margin}return {self.code_of(f, f)};",
            " " * indent + "};",
        ]


def header_of(
    name: str, names: Names, bounds: Mapping[str, float], inputs: Mapping[str, Value], outputs: Mapping[str, Value]
) -> str:
    identifiers = {x: identifier for identifier, x in [*reversed(list(outputs.items())), *inputs.items()]}
    writer = Writer(list(outputs.values()), identifiers)
    writer.homes |= dict.fromkeys(inputs.values())
    graph = writer.body(None, names, 0)

    def constants(definitions: Mapping[str, str]) -> list[str]:
        return [
            line for key, code in definitions.items() for line in statement(f"inline constexpr auto {key}", code, "", 0)
        ]

    def as_tuple(members: Mapping[str, Value]) -> str:
        return f"std::tuple({listed(members)})" if members else "std::tuple<>()"

    limits = {"infinity": "infinity", "not_a_number": "quiet_NaN"}
    numbers = {
        key: f"weft::constant<std::numeric_limits<double>::{limit}()>"
        for key, limit in limits.items()
        if any(re.search(rf"\b{key}\b", line) for line in graph)
    }
    dims = {
        key: f'weft::dim<"{key}"' + (f", weft::up_to<{bound}>>" if bound < math.inf else ">")
        for key, bound in bounds.items()
    }
    sections = [
        [
            f'// Imported from ONNX. weft::io::restore(session, "{name}.safetensors") loads the weights.',
            "#pragma once",
        ],
        ["#include <weft/weft.hpp>"],
        [f"namespace {name} {{"],
        [
            "using namespace weft::literals;",
            "using weft::scope;",
            "namespace layers = weft::layers;",
            "namespace nn = weft::nn;",
        ],
        constants(numbers),
        constants(dims | {key: x.code for key, x in inputs.items()}),
        graph + constants({key: identifiers[x] for key, x in outputs.items() if identifiers[x] != key}),
        constants({"inputs": as_tuple(inputs), "outputs": as_tuple(outputs)}),
        [f"}}  // namespace {name}"],
    ]
    return re.sub("\n{3,}", "\n\n", "\n\n".join("\n".join(lines) for lines in sections)) + "\n"
