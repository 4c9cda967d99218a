"""Checks each family of operations against PyTorch, and times both in turns, in this one process."""

import argparse
import ctypes
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import torch

from operations import torch_side
from operations.weft_side import Case, Library

FAMILIES = sorted(path.stem for path in (Path(__file__).parent / "families").glob("*.cpp"))


class Timing(NamedTuple):
    case: Case
    weft_seconds: float
    torch_seconds: float

    @property
    def ratio(self) -> float:
        return self.weft_seconds / self.torch_seconds


def keep_freed_memory() -> None:
    """Both sides allocate their results. If glibc gave that memory back, each run would pay for new pages."""
    trim_threshold, mmap_max = -1, -4
    for option, value in {trim_threshold: 2**31 - 1, mmap_max: 0}.items():
        ctypes.CDLL(None).mallopt(option, value)


def take_turn(step: Callable[[], Any], seconds: float) -> float:
    """The median time of a step. The first finds the other side's data in the caches, so it counts only if alone."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def measure(library: Library, case: Case, forms: list[torch_side.Form], options: argparse.Namespace) -> Timing:
    torch.manual_seed(1)
    inputs, seeds = ([array.filled() for array in arrays] for arrays in (case.inputs, case.seeds))
    weft_step, by_weft = library.load(case, options.threads, inputs + seeds)
    steps = [weft_step]
    for form in forms:
        step, by_torch = torch_side.load(form, case, inputs, seeds)
        if problem := torch_side.disagreement(form, by_weft, by_torch):
            raise RuntimeError(f"weft and PyTorch disagree: {problem}")
        steps.append(step)
    turns = [[take_turn(step, options.seconds) for step in steps] for _ in range(options.turns)]
    weft_seconds, *torch_seconds = (statistics.median(times) for times in zip(*turns, strict=True))
    return Timing(case, weft_seconds, min(torch_seconds))


def summary_row(name: str, timings: list[Timing]) -> str:
    mean, worst = statistics.geometric_mean(t.ratio for t in timings), max(timings, key=lambda t: t.ratio)
    return f"| {name} | {len(timings)} | {mean:.2f} | {worst.ratio:.2f} | {worst.case} |"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench operations", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"family, or family/operation with wildcards. The families: {', '.join(FAMILIES)}"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--turns", type=int, default=5, help="of each side; a figure is their median")
    parser.add_argument("--seconds", type=float, default=0.015, help="of one turn")
    parser.add_argument("--libraries", type=Path, default=Path("build/bench/bench/operations"), help="their folder")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name.partition("/")[0] not in FAMILIES]:
        parser.error(f"no family is called {unknown[0]}; there are {', '.join(FAMILIES)}")
    if options.threads < 1 or options.turns < 1:
        parser.error("--threads and --turns must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    patterns: dict[str, list[str]] = {}
    for name in options.names or FAMILIES:
        family, _, pattern = name.partition("/")
        patterns.setdefault(family, []).append(pattern or "*")
    keep_freed_memory()
    torch.set_num_threads(options.threads)

    print(f"PyTorch {torch.__version__}, on {options.threads} thread(s). A ratio is weft's time over PyTorch's.\n")
    print("| Case | weft, µs | PyTorch, µs | Ratio |\n|---|--:|--:|--:|")
    timings: dict[str, list[Timing]] = {}
    failures = []
    for family, wanted in patterns.items():
        library = Library(options.libraries / f"lib{family}.so")
        forms = importlib.import_module(f"operations.families.{family}").FORMS
        cases = [case for case in library.cases if any(fnmatchcase(case.operation, pattern) for pattern in wanted)]
        if not cases:
            sys.exit(f"{family} has only {', '.join(dict.fromkeys(case.operation for case in library.cases))}")
        for case in cases:
            try:
                t = measure(library, case, torch_side.forms_of(forms, case.operation), options)
            except RuntimeError as error:
                failures.append(f"{family}/{case}: {error}")
                continue
            timings.setdefault(family, []).append(t)
            print(
                f"| {case} | {t.weft_seconds * 1e6:,.0f} | {t.torch_seconds * 1e6:,.0f} | {t.ratio:.2f} |", flush=True
            )

    if timings:
        print("\n| Family | Cases | Geometric mean | Worst ratio | Its case |\n|---|--:|--:|--:|---|")
        for family, of_family in timings.items():
            print(summary_row(family, of_family))
        print(summary_row("all", [timing for of_family in timings.values() for timing in of_family]))
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
