"""Imports published models, checks them against ONNX Runtime, and times both in turns."""

import argparse
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from weft_import.check.building import Program
from weft_import.check.comparison import difference, runtime_session, tolerance_for
from weft_import.importing import import_model
from weft_import.loading import load

from .models import MODELS

STREAMED_STEPS, TURN_SECONDS = 10, 0.3
FLAGS = "-O2 -march=native"


def turn(run: Callable[[], float]) -> float:
    """The median time of a run. Then the peer's threads get time to stop spinning."""
    end, times = time.perf_counter() + TURN_SECONDS, [run()]
    while time.perf_counter() < end or len(times) < 3:
        times.append(run())
    time.sleep(0.1)
    return statistics.median(times)


def compare(name: str, folder: Path, threads: int, turns: int) -> str:
    model, path = MODELS[name], folder / f"{name}.onnx"
    if not path.exists():
        model.make(path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    imported = import_model(load(path), name, model.dims, model.constants)
    imported.write(folder)
    program = Program(folder / name, FLAGS)
    program.set_models([("model", {name: imported.header})])
    (program.models / "model.cpp").touch()
    start = time.perf_counter()
    if errors := program.build():
        sys.exit(errors[:4000])
    seconds, weights = time.perf_counter() - start, folder / f"{name}.safetensors"

    sessions = [runtime_session(path, count) for count in sorted({1, threads})]
    ours, theirs, largest = dict(model.feeds), model.feeds | imported.constants, 0.0
    for _ in range(STREAMED_STEPS if model.carried else 1):
        results, expected = (
            program.run(name, weights, [ours[key] for key in imported.inputs]),
            sessions[0].run(None, theirs),
        )
        largest = max(largest, *map(difference, results, expected))
        for key, output in model.carried.items():
            ours[key], theirs[key] = results[output], expected[output]
    if largest > tolerance_for(imported, "float32"):
        sys.exit(f"{model.title} differs from ONNX Runtime by {largest:.1e}")

    def timed(session: Any) -> float:
        start = time.perf_counter()
        session.run(None, theirs)
        return time.perf_counter() - start

    command = program.command(name, weights, [ours[key] for key in imported.inputs], threads)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask() -> float:
            assert server.stdin and server.stdout
            print(TURN_SECONDS, file=server.stdin, flush=True)
            return float(server.stdout.readline())

        ask()
        is_short = timed(sessions[-1]) < 0.005  # and one thread may be the faster
        own, peers = [], []
        for _ in range(turns):
            own.append(ask())
            server.send_signal(signal.SIGSTOP)
            peers.append([turn(partial(timed, session)) for session in sessions[0 if is_short else -1 :]])
            server.send_signal(signal.SIGCONT)
    weft, peer = statistics.median(own), min(map(statistics.median, zip(*peers, strict=True)))
    lines = imported.header.count("\n")
    speeds = f"{weft * 1e3:.3g} | {peer * 1e3:.3g} | {peer / weft:.2f}"
    return f"| {model.title} | {speeds} | {largest:.0e} | {lines} | {seconds:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench import", description=__doc__)
    parser.add_argument("folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("models", nargs="*", metavar="model", help=f"of {', '.join(MODELS)}; by default all")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"there is no model {unknown.pop()}")
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| Batch 1 | weft, ms | ONNX Runtime, ms | Its time / weft's | Difference | Lines | Build, s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in options.models or MODELS:
        print(compare(name, options.folder, options.threads, options.turns), flush=True)


main()
