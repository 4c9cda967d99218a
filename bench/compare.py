"""Checks that weft's results agree with its peers', and times them all in turns. `./run bench` calls this."""

import argparse
import shutil
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing
from importlib.metadata import version
from importlib.util import find_spec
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
GPU_PEERS = {  # with the package that each needs
    "JAX": ("on_gpu.jax_peer", "jax"),
    "PyTorch": ("on_gpu.torch_peer", "torch"),
    "torch.compile": ("on_gpu.torch_compile_peer", "torch"),
}
MEANS = {"odd": "geometric mean at odd sizes", "filling": "geometric mean at large sizes", "listed": "geometric mean"}
TURN_SECONDS = 0.06
LONGEST_ON_ONE_THREAD = 1e-3  # a peer that takes longer than this on two threads is not tried on one
LEAST_FOR_TWO_THREADS = 20e-6  # the floor of a shorter workload is that of one core


class Comparison:
    def __init__(self, build: Path, arrays: Path, rounds: int, on_gpu: bool, stack: ExitStack) -> None:
        self.arrays, self.rounds, self.on_gpu = arrays, rounds, on_gpu
        self.weft = Program("weft", build / "bench/weft_bench")
        eigen, log = build / "bench/eigen_bench", build / "peers.log"
        log.write_text("")
        self.eigen = [Program("Eigen", eigen)] if eigen.exists() else []
        installed = {name: entry for name, (entry, package) in GPU_PEERS.items() if find_spec(package)}
        thread_counts = (2,) if on_gpu else (2, 1)
        self.python = [
            [stack.enter_context(closing(PythonPeer(name, entry, threads, log))) for threads in thread_counts]
            for name, entry in (installed if on_gpu else PYTHON_PEERS).items()
        ]
        self.flops, self.bytes = (
            [max(run["rate"] for run in runs) for runs in self.weft.measure(name, 1)]
            for name in ("fma_peak", "copy_peak")
        )
        entries = (line.split("\t") for line in (build / ".ninja_log").read_text().splitlines()[1:])
        self.compile_seconds = {Path(entry[3]).parent.name: (int(entry[1]) - int(entry[0])) / 1000 for entry in entries}

    def floor(self, workload: Workload) -> float:
        one, two = (
            float(max(workload.flops() / self.flops[i], workload.streamed_bytes() / self.bytes[i])) for i in (0, -1)
        )
        return one if one < LEAST_FOR_TWO_THREADS else two

    def entrants(self, workload: Workload, with_peers: bool) -> list[Contestant]:
        folder = self.arrays / workload.name
        shutil.rmtree(self.arrays, ignore_errors=True)
        self.weft.load(workload, folder)
        loaded: list[Contestant] = [self.weft]
        if with_peers:
            loaded += [eigen for eigen in self.eigen if eigen.load(workload, folder)]
            for two, *on_one_thread in self.python:
                if two.load(workload, folder):
                    is_short = min(two.time(TURN_SECONDS)) < LONGEST_ON_ONE_THREAD
                    loaded += [two, *(one for one in on_one_thread if is_short and one.load(workload, folder))]
        return loaded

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
    print(", ".join(f"{name} {version(name)}" for name in ("jax", "torch", "onnxruntime") if find_spec(name)))
    place = "the GPU" if comparison.on_gpu else "two threads"
    print(f"on {place}, {comparison.flops[-1] / 1e9:.0f} GFLOP/s and {comparison.bytes[-1] / 1e9:.0f} GB/s at most")
    outcomes: dict[str, list[Outcome]] = {group: [] for group in MEANS}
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
    if trained := [outcome for outcome in outcomes["listed"] if "PyTorch" in outcome.working_bytes]:
        print(report.memory_table(trained))
    print()
    if outcomes["listed"] and chart is not None:
        report.draw_chart(outcomes["listed"], chart)
    for group, title in MEANS.items():
        if contested := [outcome for outcome in outcomes[group] if outcome.has_peer]:
            print(f"{title}: {report.mean_ratio(contested):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads, or the groups listed, odd and tenfold; by default all")
    parser.add_argument("--rounds", type=int, default=7, help="how many turns each gets")
    parser.add_argument("--chart", type=Path, help="draws the ratios to this .svg or .png file")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build/bench", help=argparse.SUPPRESS)
    parser.add_argument("--gpu", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    groups = ("listed", "filling") if arguments.gpu else ("listed", "odd", "tenfold")
    known = [workload for workload in all_workloads().values() if workload.group in groups]
    if unknown := set(arguments.names) - {name for w in known for name in (w.name, w.group)}:
        parser.error(f"there is no workload {', '.join(sorted(unknown))}; bench/workloads.json lists them")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    chosen = [w for w in known if not arguments.names or {w.name, w.group} & set(arguments.names)]
    with ExitStack() as stack:
        arrays = Path(stack.enter_context(tempfile.TemporaryDirectory()), "arrays")
        try:
            comparison = Comparison(arguments.build.resolve(), arrays, arguments.rounds, arguments.gpu, stack)
            compare(comparison, chosen, arguments.chart)
        except BenchmarkError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
