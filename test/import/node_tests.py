"""Imports ONNX's own tests of single operators, and a few whole models. Builds them many to a file, and runs them."""

import argparse
import re
import sys
import warnings
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.case.node import collect_testcases
from whole_models import Whole, whole_models

from weft_import.check.building import Program
from weft_import.errors import Refusal
from weft_import.graph.values import CPP_TYPES
from weft_import.importing import Imported, import_model
from weft_import.loading import fed_inputs
from weft_import.nodes import NeedsConstant, dtype_of
from weft_import.translation import Problems

CASES_IN_A_FILE = 30


@dataclass
class Case:
    name: str
    model: Any
    feeds: dict[str, Any]
    expected: list[Any]
    rtol: float
    atol: float
    whole: Whole | None = None

    @property
    def operator(self) -> str:
        nodes = self.model.graph.node
        return self.name if self.whole else str(nodes[0].op_type) if len(nodes) == 1 else "(several nodes)"


def as_array(value: Any) -> Any:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def cases_of_onnx() -> list[Case]:
    """Those whose inputs and outputs are all tensors of weft's element types."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = collect_testcases(None)
    cases = []
    for test in sorted(tests, key=lambda test: str(test.name)):
        graph = test.model.graph
        types = [info.type.tensor_type.elem_type for info in (*graph.input, *graph.output)]
        if all(code and dtype_of(code) in CPP_TYPES for code in types):
            inputs, outputs = (list(map(as_array, values)) for values in test.data_sets[0])
            feeds = dict(zip((info.name for info in fed_inputs(graph)), inputs, strict=True))
            cases.append(
                Case(
                    re.sub(r"[\W_]+", "_", test.name.replace("-", "minus")).strip("_"),
                    test.model,
                    feeds,
                    outputs,
                    test.rtol,
                    test.atol,
                )
            )
    return cases


def case_of(whole: Whole) -> Case:
    model, feeds = whole.model_and_feeds()
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    return Case("whole_" + whole.name, model, feeds, expected, 1e-4, 1e-5, whole)


def imported(case: Case) -> Imported:
    """Inputs that decide a shape become constants."""
    constants: dict[str, Any] = {}
    while True:
        try:
            return import_model(case.model, case.name, case.whole.dims if case.whole else {}, constants)
        except Refusal as refusal:
            problems = refusal.__cause__.found if isinstance(refusal.__cause__, Problems) else []
            wanted = {name for _, _, cause in problems if isinstance(cause, NeedsConstant) for name in cause.inputs}
            if not wanted:
                raise
            constants |= {name: case.feeds[name] for name in wanted}


def built(program: Program, models: dict[str, Imported]) -> dict[str, str]:
    """Gives the errors of those that do not compile. A file with an error is taken apart."""
    names = list(models)
    groups: dict[str, list[str]] = {}
    for number, name in enumerate(names):  # by name, so that one more case leaves most files as they are
        if number == 0 or zlib.crc32(name.encode()) % CASES_IN_A_FILE == 0:
            groups[name] = []
        next(reversed(groups.values())).append(name)
    errors: dict[str, str] = {}
    while True:
        program.set_models((stem, {name: models[name].header for name in group}) for stem, group in groups.items())
        if not (output := program.build()):
            return errors
        failures = re.findall(r"FAILED: .*/(\w+)\.cpp\.o.*\n.*\n((?:(?!\[\d+/\d+\] ).*\n)*)", output)
        if not failures or any(stem not in groups for stem, _ in failures):
            sys.exit(output[-6000:])
        for stem, text in failures:
            group = groups.pop(stem)
            blamed = (
                group if len(group) == 1 else [name for name in group if re.search(rf"/{name}\.hpp:\d+:\d+:", text)]
            )
            for name in blamed:
                after = text[max(text.find(f"/{name}.hpp:"), 0) :]
                errors[name] = next(iter(re.findall(r"error: .*", after) + re.findall(r"error: .*", text)), text)[:300]
            rest = [name for name in group if name not in blamed]
            groups |= {part[0]: part for part in ([rest] if blamed else [rest[::2], rest[1::2]]) if part}


def mismatch(ours: Any, theirs: Any, case: Case) -> str:
    if ours.shape != theirs.shape or ours.dtype.name != theirs.dtype.name.replace("bfloat16", "float32"):
        return f"it gives {ours.dtype}{list(ours.shape)} for {theirs.dtype}{list(theirs.shape)}"
    if "float" not in theirs.dtype.name:
        return "" if np.array_equal(ours, theirs) else "its integers differ"
    rtol = max(case.rtol, 2**-6 * (theirs.dtype.name == "bfloat16"))  # as in ONNX's runner
    ours, theirs = ours.astype("float64"), theirs.astype("float64")
    is_close = np.isclose(ours, theirs, rtol, case.atol, equal_nan=True)
    return "" if is_close.all() else f"it gives {ours[~is_close][0]} for {theirs[~is_close][0]}"


def agrees_with_runtime(results: list[Any], case: Case) -> bool:
    """Whether ONNX Runtime fails the case too, and with our results."""
    try:
        theirs = onnxruntime.InferenceSession(case.model.SerializeToString()).run(None, case.feeds)
    except Exception:  # its errors have no other base
        return False
    fails = any(mismatch(*pair, case) for pair in zip(theirs, case.expected, strict=True))
    return fails and not any(mismatch(*pair, case) for pair in zip(results, theirs, strict=True))


def outcomes_of(cases: Iterable[Case], folder: Path) -> dict[str, tuple[str, str]]:
    """For each case "passed", "refused", "disputed" or "wrong", and the cause."""
    outcomes: dict[str, tuple[str, str]] = {}
    models, by_name = {}, {case.name: case for case in cases}
    for case in by_name.values():
        try:
            models[case.name] = imported(case)
            models[case.name].write(folder / "imported")
        except Refusal as refusal:
            outcomes[case.name] = "wrong" if case.whole else "refused", " ".join(str(refusal).split())
    program = Program(folder, "-O0", are_many=True)
    outcomes |= {name: ("wrong", error) for name, error in built(program, models).items()}

    def outcome(name: str) -> tuple[str, str]:
        case = by_name[name]
        try:
            feeds = [case.feeds[fed] for fed in models[name].inputs]
            results = program.run(name, folder / f"imported/{name}.safetensors", feeds)
        except Refusal as failure:
            return "wrong", str(failure)
        cause = "; ".join(filter(None, (mismatch(*pair, case) for pair in zip(results, case.expected, strict=True))))
        if cause and not case.whole and agrees_with_runtime(results, case):
            return "disputed", cause
        if case.whole:
            cause += "".join(f" it lacks {part}" for part in case.whole.holds if part not in models[name].header)
            cause += "".join(f" it has {part}" for part in case.whole.lacks if part in models[name].header)
        return ("wrong", cause) if cause else ("passed", "" if feeds else "on constants alone")

    runnable = [name for name in models if name not in outcomes]
    with ThreadPoolExecutor(2) as pool:
        return outcomes | dict(zip(runnable, pool.map(outcome, runnable), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="to build in")
    parser.add_argument("pattern", nargs="?", default="", help="only the cases whose names hold this expression")
    parser.add_argument("--sample", action="store_true", help="only one case of each operator")
    parser.add_argument("--causes", action="store_true", help="say why each case is refused")
    options = parser.parse_args()
    cases = [
        case for case in [*cases_of_onnx(), *map(case_of, whole_models())] if re.search(options.pattern, case.name)
    ]
    if options.sample:
        cases = list({case.operator: case for case in cases}.values())
    outcomes = outcomes_of(cases, options.folder)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        kind, cause = outcomes[case.name]
        if not case.whole:
            counts[case.operator][kind] += 1
        if kind in ("wrong", "disputed") or (kind == "refused" and options.causes):
            print(f"{kind}: {case.name}: {cause}")
    total: Counter[str] = sum(counts.values(), Counter())
    print(f"\nonnx {onnx.__version__}\n\n| Operator | Passed | Refused | Disputed | Wrong |\n|---|--:|--:|--:|--:|")
    whole = [name for name, count in counts.items() if list(count) == ["passed"]]
    rows = {name: count for name, count in sorted(counts.items()) if name not in whole}
    rows |= {f"The other {len(whole)}": sum((counts[name] for name in whole), Counter()), "All": total}
    for name, count in rows.items():
        print(f"| {name} | {count['passed']} | {count['refused']} | {count['disputed']} | {count['wrong']} |")
    print(f"\n{sum(cause == 'on constants alone' for _, cause in outcomes.values())} passed on constants alone.")
    print("Passed in full:", ", ".join(sorted(whole)))
    if not cases or any(kind == "wrong" for kind, _ in outcomes.values()):
        sys.exit(1)


if __name__ == "__main__":
    main()
