"""Checks and times weft beside its peers on a GPU, in three precisions. `./run gpu bench` calls this.

Compiling takes the peers far longer than running. So several cases are prepared at once, and then timed one by one,
while all other processes are stopped. Each result is saved, and a later run goes on from there.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contestants import BenchmarkError, Server
from gpu_report import PEERS, PRECISIONS, Measurement, tables
from workloads import Workload, all_workloads

TURN_SECONDS, ROUNDS = 0.03, 3
PATIENCE_SECONDS = 150


@dataclass(frozen=True)
class Case:
    workload: Workload
    precision: str
    program: Path

    @property
    def key(self) -> str:
        return f"{self.workload.name} {self.precision}"

    @property
    def fingerprint(self) -> int:
        return self.program.stat().st_mtime_ns if self.program.exists() else 0


def cases_of(programs: list[Path]) -> list[Case]:
    """By model, so that those which are prepared together take about equally long. The memory-bound come first."""
    workloads, cases = all_workloads(), []
    for program in programs:
        name, _, element = program.name.rpartition("_")
        precisions = ["bfloat16"] if element == "bfloat16" else ["float32", "tf32"][: 1 + (workloads[name].flops() > 0)]
        cases += [Case(workloads[name], precision, program) for precision in precisions]
    models = [workload.model for workload in workloads.values()]
    return sorted(cases, key=lambda c: (models.index(c.workload.model), c.workload.name, PRECISIONS.index(c.precision)))


class Entrant:
    """A server that is given up if it hangs, and started anew after a failure."""

    def __init__(self, name: str, command: list[str], log: Path) -> None:
        self.name, self.command, self.log = name, command, log
        self.server: Server | None = None
        log.write_text("")

    def ask(self, *request: Any) -> Any:
        self.server = self.server or Server(self.name, self.command, self.log)
        timer = threading.Timer(PATIENCE_SECONDS, self.server.process.kill)
        timer.start()
        try:
            return self.server.ask(*request)
        except BenchmarkError:
            self.close()
            last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2][:300]
            cause = f"no answer in {PATIENCE_SECONDS} s" if timer.finished.is_set() else last_words
            raise BenchmarkError(f"{self.name} stopped: {cause} (see {self.log})") from None
        finally:
            timer.cancel()

    def close(self) -> None:
        if self.server:
            self.server.close()
        self.server = None


class Trial:
    """One case, with weft's server and a process of each peer."""

    def __init__(self, case: Case, peers: list[Entrant], logs: Path) -> None:
        self.case, self.peers, self.logs = case, peers, logs
        self.ready: list[Entrant] = []
        self.problems: list[str] = []
        self.least_bytes = 0

    def prepare(self) -> None:
        case, workload = self.case, self.case.workload
        if not case.program.exists():
            self.problems.append("its program was not built")
            return
        with tempfile.TemporaryDirectory(dir=self.logs.parent, prefix="arrays-") as folder:
            command = [str(case.program), folder, *["tf32"] * (case.precision == "tf32")]
            weft = Entrant("weft", command, self.logs / f"{workload.name}_{case.precision}.log")
            try:
                weft.ask("time", 0)
            except BenchmarkError as error:
                self.problems.append(str(error))
                return
            self.ready.append(weft)
            exported = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
            in_float32 = workload.streamed_bytes() or (exported if workload.infers else 0)
            self.least_bytes = in_float32 // 2 if case.precision == "bfloat16" else in_float32
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda peer: self.load(peer, folder), self.peers))

    def load(self, peer: Entrant, folder: str) -> None:
        try:
            answer = peer.ask("load", self.case.workload.name, folder, self.case.precision)
        except BenchmarkError as error:
            self.problems.append(str(error))
            return
        if answer["problem"]:
            self.problems.append(f"{peer.name} disagrees with weft: {answer['problem']}")
        elif answer["has_it"]:
            self.ready.append(peer)

    def measure(self) -> dict[str, Any]:
        seconds = {}
        try:
            rounds = [{e.name: e.ask("time", TURN_SECONDS)[0] for e in self.ready} for _ in range(ROUNDS)]
            seconds = {name: statistics.median(turns[name] for turns in rounds) for name in rounds[0]}
        except BenchmarkError as error:
            self.problems.append(str(error))
        if self.ready:
            self.ready[0].close()
        if len(seconds) == 1 and not self.problems:
            self.problems.append("no peer has checked its result")
        return {"seconds": seconds, "least_bytes": self.least_bytes, "problems": self.problems}


class Benchmark:
    def __init__(self, folder: Path, cases: list[Case], on_cpu: bool, again: bool, stack: ExitStack) -> None:
        self.folder, self.cases, self.on_cpu, self.stack = folder, cases, on_cpu, stack
        self.file, self.logs = folder / "results.json", folder / "logs"
        self.logs.mkdir(parents=True, exist_ok=True)
        for arrays in folder.glob("arrays-*"):  # of a run that was stopped
            shutil.rmtree(arrays)
        self.teams: list[list[Entrant]] = []
        self.versions: dict[str, str] = {}
        first = [self.peer(name) for name in PEERS]
        with ThreadPoolExecutor() as pool:
            self.teams.append([peer for peer, works in zip(first, pool.map(self.probe, first), strict=True) if works])
        self.versions = {name: self.versions[name] for name in PEERS}
        working = {peer.name: self.versions[peer.name] for peer in self.teams[0]}
        self.state = json.loads(self.file.read_text()) if self.file.exists() else {}
        if self.state.get("peers") != working:  # their versions name the device too
            self.state = {"peers": working, "ceilings": {}, "cases": {}}
        if "PyTorch" in working and (again or not self.state["ceilings"]):
            self.state["ceilings"] = self.teams[0][0].ask("ceilings")
        for case in cases:
            if again or self.state["cases"].get(case.key, {}).get("fingerprint") != case.fingerprint:
                self.state["cases"].pop(case.key, None)

    def peer(self, name: str) -> Entrant:
        command = [sys.executable, "-m", "peers.on_gpu", name, "cpu" if self.on_cpu else "cuda"]
        return self.stack.enter_context(closing(Entrant(name, command, self.logs / f"{name}_{len(self.teams)}.log")))

    def probe(self, peer: Entrant) -> bool:
        try:
            self.versions[peer.name] = peer.ask("version")
        except BenchmarkError as error:
            self.versions[peer.name] = f"MISSING. {error}"
        return peer.server is not None

    def measurement(self, case: Case) -> Measurement:
        saved = self.state["cases"].get(case.key, {"seconds": {}, "least_bytes": 0, "problems": []})
        return Measurement(case.workload, case.precision, saved["seconds"], saved["least_bytes"], saved["problems"])

    def save(self) -> None:
        text = tables(list(map(self.measurement, self.cases)), self.versions, self.state["ceilings"], self.on_cpu)
        for path, content in ((self.file, json.dumps(self.state, indent=1)), (self.folder / "tables.md", text)):
            path.with_suffix(".new").write_text(content, encoding="utf-8")
            path.with_suffix(".new").replace(path)

    def run(self, at_once: int) -> list[str]:
        """Returns the problems. What failed before is tried again, last."""
        self.save()
        waiting = [case for case in self.cases if case.key not in self.state["cases"]]
        waiting += [case for case in self.cases if self.measurement(case).problems]
        while len(self.teams) < min(at_once, len(waiting)):
            self.teams.append([self.peer(peer.name) for peer in self.teams[0]])
        for first in range(0, len(waiting), at_once):
            trials = [Trial(case, team, self.logs) for case, team in zip(waiting[first:], self.teams, strict=False)]
            with ThreadPoolExecutor(at_once) as pool:
                list(pool.map(Trial.prepare, trials))
            for trial in trials:
                self.state["cases"][trial.case.key] = trial.measure() | {"fingerprint": trial.case.fingerprint}
                self.save()
                print(trial.case.key, *trial.problems, sep=": ", flush=True)
        return [problem for case in self.cases for problem in self.measurement(case).problems]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for results.json, tables.md and the logs")
    parser.add_argument("programs", type=Path, nargs="+", help="those of servers.cmake")
    parser.add_argument("--at-once", type=int, default=1, help="how many cases are prepared together")
    parser.add_argument("--again", action="store_true", help="also repeats what has been measured")
    parser.add_argument("--cpu", action="store_true", help="the peers run on the CPU, as the programs must then")
    options = parser.parse_args()
    cases = cases_of([program.resolve() for program in options.programs])
    with ExitStack() as stack:
        benchmark = Benchmark(options.folder.resolve(), cases, options.cpu, options.again, stack)
        if problems := benchmark.run(options.at_once):
            sys.exit(f"Failures: {len(problems)}")


if __name__ == "__main__":
    main()
