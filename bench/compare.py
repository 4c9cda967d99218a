"""Checks that weft's results agree with its peers', and times them all in turns. `./run bench` calls this."""

import argparse
import shutil
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path

import report
from contestants import BenchmarkError, Contestant, Program, PythonPeer
from report import Outcome
from workloads import Workload, all_workloads

PYTHON_PEERS = {
    "JAX": "with_jax.Jax",
    "PyTorch": "with_torch.Torch",
    "torch.compile": "with_torch.TorchCompile",
    "TF XLA": "with_tensorflow.TensorFlowXla",
    "ONNX Runtime": "with_onnx.OnnxRuntime",
}
TURN_SECONDS = 0.06
LONGEST_ON_ONE_THREAD = 1e-3  # a peer that takes longer than this on two threads is not tried on one
LEAST_FOR_TWO_THREADS = 20e-6  # the floor of a shorter workload is that of one core


class Comparison:
    def __init__(self, build: Path, arrays: Path, rounds: int, stack: ExitStack) -> None:
        self.arrays, self.rounds = arrays, rounds
        self.weft = Program("weft", build / "bench/weft_bench")
        eigen, log = build / "bench/eigen_bench", build / "peers.log"
        log.write_text("")
        self.eigen = [Program("Eigen", eigen)] if eigen.exists() else []
        self.python = [
            [stack.enter_context(closing(PythonPeer(name, implementation, threads, log))) for threads in (2, 1)]
            for name, implementation in PYTHON_PEERS.items()
        ]
        self.flops, self.bytes = (
            [max(run["rate"] for run in runs) for runs in self.weft.measure(name, 1)]
            for name in ("fma_peak", "copy_peak")
        )
        entries = (line.split("\t") for line in (build / ".ninja_log").read_text().splitlines()[1:])
        self.compile_seconds = {Path(entry[3]).parent.name: (int(entry[1]) - int(entry[0])) / 1000 for entry in entries}

    def floor(self, workload: Workload) -> float:
        one, two = (
            float(max(workload.flops() / self.flops[i], workload.streamed_bytes() / self.bytes[i])) for i in (0, 1)
        )
        return one if one < LEAST_FOR_TWO_THREADS else two

    def entrants(self, workload: Workload, with_peers: bool) -> list[Contestant]:
        folder = self.arrays / workload.name
        shutil.rmtree(self.arrays, ignore_errors=True)
        self.weft.load(workload, folder)
        found: list[Contestant] = [self.weft]
        if with_peers:
            found += [eigen for eigen in self.eigen if eigen.load(workload, folder)]
            for two, one in self.python:
                if two.load(workload, folder):
                    is_short = min(two.time(TURN_SECONDS)) < LONGEST_ON_ONE_THREAD
                    found += [two, one] if is_short and one.load(workload, folder) else [two]
        return found

    def run(self, workload: Workload, with_peers: bool = True) -> Outcome:
        entrants = self.entrants(workload, with_peers)
        rounds = [[entrant.time(TURN_SECONDS) for entrant in entrants] for _ in range(self.rounds)]
        seconds: dict[str, float] = {}
        for entrant, turns in zip(entrants, zip(*rounds, strict=True), strict=True):
            fastest = min(statistics.median(form) for form in zip(*turns, strict=True))
            seconds[entrant.name] = min(fastest, seconds.get(entrant.name, fastest))
        memory = {entrant.name: entrant.working_bytes for entrant in reversed(entrants) if entrant.working_bytes}
        return Outcome(
            workload, seconds, self.floor(workload), self.compile_seconds.get(f"workload_{workload.name}.dir"), memory
        )


def compare(comparison: Comparison, workloads: list[Workload], chart: Path | None) -> None:
    print(", ".join(f"{package} {version(package)}" for package in ("jax", "torch", "onnxruntime")), end="")
    print(f"; on two threads, {comparison.flops[1] / 1e9:.0f} GFLOP/s and {comparison.bytes[1] / 1e9:.0f} GB/s at most")
    outcomes: dict[str, list[Outcome]] = {"listed": [], "odd": []}
    for workload in workloads:
        if workload.of is None:
            if not outcomes[workload.group]:
                print(report.COMPARISON_HEADING)
            outcomes[workload.group].append(comparison.run(workload))
            print(report.comparison_row(outcomes[workload.group][-1]), flush=True)
    if enlarged := [(all_workloads()[workload.of], workload) for workload in workloads if workload.of is not None]:
        print(report.GROWTH_HEADING)
        for small, large in enlarged:
            print(report.growth_row(comparison.run(small, False), comparison.run(large, False)), flush=True)
    if trained := [outcome for outcome in outcomes["listed"] if outcome.workload.trains]:
        print(report.memory_table(trained))
    print()
    if outcomes["odd"]:
        print(f"geometric mean at odd sizes: {report.mean_ratio(outcomes['odd']):.2f}")
    if outcomes["listed"]:
        if chart is not None:
            report.draw_chart(outcomes["listed"], chart)
        print(f"geometric mean: {report.mean_ratio(outcomes['listed']):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads, or the groups listed, odd and tenfold; by default all")
    parser.add_argument("--rounds", type=int, default=7, help="how many turns each gets")
    parser.add_argument("--chart", type=Path, help="draws the ratios to this .svg or .png file")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build/bench", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    known = all_workloads().values()
    if unknown := set(arguments.names) - {name for w in known for name in (w.name, w.group)}:
        parser.error(f"there is no workload {', '.join(sorted(unknown))}; bench/workloads.json lists them")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    chosen = [w for w in known if not arguments.names or {w.name, w.group} & set(arguments.names)]
    with ExitStack() as stack:
        arrays = Path(stack.enter_context(tempfile.TemporaryDirectory()), "arrays")

        try:
            compare(Comparison(arguments.build.resolve(), arrays, arguments.rounds, stack), chosen, arguments.chart)
        except BenchmarkError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
