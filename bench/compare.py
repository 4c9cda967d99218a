"""Checks that weft's results agree with its peers', and times them all in turns. `./run bench` calls this."""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from importlib.metadata import distributions
from itertools import compress, groupby
from pathlib import Path

import report
from contestants import BenchmarkError, Contestant, Program, PythonPeer, hold_to_avx2, use_threads
from report import Outcome
from workloads import Workload, all_workloads

PYTHON_PEERS = {
    "JAX": "with_jax.Jax",
    "PyTorch": "with_torch.Torch",
    "torch.compile": "with_torch.TorchCompile",
    "TF XLA": "with_tensorflow.TensorFlowXla",
    "ONNX Runtime": "with_onnx.OnnxRuntime",
}
PEER_PACKAGES = {"jax", "onnxruntime", "tensorflow", "tensorflow_cpu", "torch"}
TURN_SECONDS = 0.06
LONGEST_ON_ONE_THREAD = 1e-3  # what takes longer than this on all threads is not tried on one
QUALIFYING_ROUNDS, FAR_BEHIND = 2, 2.0
LEAST_FOR_THREADS = 20e-6  # the floor of a shorter workload is that of one core


class Comparison:
    def __init__(self, build: Path, arrays: Path, rounds: int, threads: int, stack: ExitStack) -> None:
        self.arrays, self.rounds, self.threads = arrays, rounds, threads
        weft, eigen, log = build / "bench/weft_bench", build / "bench/eigen_bench", build / "peers.log"
        log.write_text("")

        def started(count: int) -> list[Contestant]:
            """weft comes first."""
            group: list[Contestant] = [Program("weft", weft, count, log)]
            group += [Program("Eigen", eigen, count, log)] if eigen.exists() else []
            group += [PythonPeer(name, entry, count, log) for name, entry in PYTHON_PEERS.items()]
            return [stack.enter_context(closing(contestant)) for contestant in group]

        self.on_all_threads, self.on_one_thread = started(threads), [] if threads == 1 else started(1)
        self.flops, self.bytes = map(Program("weft", weft, threads, log).peak_rates, ("fma_peak", "copy_peak"))
        entries = (line.split("\t") for line in (build / ".ninja_log").read_text().splitlines()[1:])
        self.compile_seconds = {Path(entry[3]).parent.name: (int(entry[1]) - int(entry[0])) / 1000 for entry in entries}

    def floor(self, workload: Workload) -> float:
        one, several = (
            float(max(workload.flops() / self.flops[i], workload.streamed_bytes() / self.bytes[i])) for i in (0, -1)
        )
        return one if one < LEAST_FOR_THREADS else several

    def entrants(self, workload: Workload, with_peers: bool) -> list[Contestant]:
        folder = self.arrays / workload.name
        shutil.rmtree(self.arrays, ignore_errors=True)
        weft, *peers = self.on_all_threads
        weft.load(workload, folder)
        if not with_peers:
            return [weft]

        def loaded(group: list[Contestant]) -> list[Contestant]:
            """They compile side by side."""
            with ThreadPoolExecutor(self.threads) as pool:
                return list(compress(group, pool.map(lambda contestant: contestant.load(workload, folder), group)))

        entrants = [weft, *loaded(peers)]
        is_short = {entrant.name for entrant in entrants if min(entrant.time(TURN_SECONDS)) < LONGEST_ON_ONE_THREAD}
        return entrants + loaded([single for single in self.on_one_thread if single.name in is_short])

    def take_turns(self, entrants: list[Contestant]) -> dict[Contestant, float]:
        """The median of each one's fastest form. A peer that is far behind the best one stops early."""
        turns: dict[Contestant, list[list[float]]] = {entrant: [] for entrant in entrants}
        for number in range(self.rounds):
            if number == QUALIFYING_ROUNDS:
                best = {peer: min(map(min, turns[peer])) for peer in entrants if peer.name != "weft"}
                entrants = [e for e in entrants if e not in best or best[e] < FAR_BEHIND * min(best.values())]
            for entrant in entrants:
                turns[entrant].append(entrant.time(TURN_SECONDS))
        return {entrant: min(map(statistics.median, zip(*own, strict=True))) for entrant, own in turns.items()}

    def run(self, workload: Workload, with_peers: bool = True) -> Outcome:
        entrants = self.entrants(workload, with_peers)
        seconds: dict[str, float] = {}
        for entrant, fastest in self.take_turns(entrants).items():
            seconds[entrant.name] = min(fastest, seconds.get(entrant.name, fastest))
        memory = {entrant.name: entrant.working_bytes for entrant in reversed(entrants) if entrant.working_bytes}
        return Outcome(
            workload, seconds, self.floor(workload), self.compile_seconds.get(f"workload_{workload.name}.dir"), memory
        )


def print_machine(comparison: Comparison) -> None:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    place = f"{(models or ['The processor'])[0]}, {comparison.threads} threads"
    print(f"{place}: {comparison.flops[-1] / 1e9:.0f} GFLOP/s and {comparison.bytes[-1] / 1e9:.0f} GB/s at most.")
    print(", ".join(sorted(f"{d.name} {d.version}" for d in distributions() if d.name in PEER_PACKAGES)))


def compare(comparison: Comparison, workloads: list[Workload], chart: Path | None, every_peer: bool) -> None:
    """Prints the tables of docs/performance.md, in its order."""
    print_machine(comparison)
    outcomes: list[Outcome] = []
    for _, group in groupby((w for w in workloads if w.of is None), key=lambda w: w.group):
        print(report.COMPARISON_HEADING)
        first = len(outcomes)
        for workload in group:
            outcomes.append(comparison.run(workload))
            print(report.comparison_row(outcomes[-1]), flush=True)
        print(report.means(outcomes[first:]))
    listed = [outcome for outcome in outcomes if outcome.workload.group == "listed"]
    if listed and chart is not None:
        report.draw_chart(listed, chart)
    if trained := [outcome for outcome in listed if "PyTorch" in outcome.working_bytes]:
        print(report.memory_table(trained))
    if enlarged := [(all_workloads()[workload.of], workload) for workload in workloads if workload.of is not None]:
        print(report.GROWTH_HEADING)
        for small, large in enlarged:
            print(report.growth_row(comparison.run(small, False), comparison.run(large, False)), flush=True)
    if every_peer and outcomes:
        print(report.peer_table(outcomes))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("names", nargs="*", help="workloads, or the groups listed, odd and tenfold; by default all")
    parser.add_argument("--rounds", type=int, default=7, help="how many turns each gets")
    parser.add_argument("--chart", type=Path, help="draws the ratios to this .svg or .png file")
    parser.add_argument("--threads", type=int, default=2, help="how many each may use; by default 2")
    parser.add_argument("--avx2", action="store_true", help="builds weft and Eigen for AVX2, and holds the peers to it")
    parser.add_argument("--every-peer", action="store_true", help="also prints each peer's times")
    parser.add_argument("--build", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    known = [workload for workload in all_workloads().values() if workload.group in ("listed", "odd", "tenfold")]
    if unknown := set(arguments.names) - {name for w in known for name in (w.name, w.group)}:
        parser.error(f"there is no workload {', '.join(sorted(unknown))}; bench/workloads.json lists them")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    chosen = [w for w in known if not arguments.names or {w.name, w.group} & set(arguments.names)]
    preset = "bench-avx2" if arguments.avx2 else "bench"
    build = (arguments.build or Path(__file__).parents[1] / "build" / preset).resolve()
    if arguments.avx2 and not hold_to_avx2(build / "bench/libhide_avx512.so"):
        print("This processor cannot hide AVX-512, so ONNX Runtime and XLA's products still use it.")
    with ExitStack() as stack:
        arrays = Path(stack.enter_context(tempfile.TemporaryDirectory()), "arrays")
        try:
            use_threads(arguments.threads)
            comparison = Comparison(build, arrays, arguments.rounds, arguments.threads, stack)
            compare(comparison, chosen, arguments.chart, arguments.every_peer)
        except BenchmarkError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
