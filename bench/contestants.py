"""weft and its peers as processes that take turns."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from peers.problem import disagreement
from workloads import Workload

# Large blocks get huge pages, as weft asks for its own.
ENVIRONMENT = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def use_threads(threads: int) -> None:
    """Gives every contestant that starts from now on the same processors."""
    processors = sorted(os.sched_getaffinity(0))
    if not 1 <= threads <= len(processors):
        raise BenchmarkError(f"--threads must be from 1 to {len(processors)}, the number of processors here")
    os.sched_setaffinity(0, processors[:threads])
    ENVIRONMENT["OMP_NUM_THREADS"] = str(threads)


def hold_to_avx2(library: Path) -> bool:
    """Whether that holds all peers. ONNX Runtime and XLA's YNNPACK have no switch, so they need the library."""
    ENVIRONMENT.update(ATEN_CPU_CAPABILITY="avx2", MKL_ENABLE_INSTRUCTIONS="AVX2", ONEDNN_MAX_CPU_ISA="AVX2")
    ENVIRONMENT["XLA_FLAGS"] = "--xla_cpu_max_isa=AVX2"
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx512f" in flags and "cpuid_fault" in flags:
        ENVIRONMENT["WEFT_BENCH_HIDE_AVX512"] = str(library)
    return "avx512f" not in flags or "cpuid_fault" in flags


class BenchmarkError(Exception):
    pass


class Contestant:
    name: str
    working_bytes: float | None = None

    def load(self, workload: Workload, folder: Path) -> bool:
        """Whether it has this workload. Raises if its result is not weft's."""
        raise NotImplementedError

    def time(self, seconds: float) -> list[float]:
        """The median seconds of a run, for each of its forms."""
        raise NotImplementedError

    def close(self) -> None:
        pass


class Server:
    """A process that answers lines of JSON. It is stopped between its turns, or its idle threads would spin."""

    def __init__(self, name: str, command: list[str], log: Path) -> None:
        self.name, self.log = name, log
        with log.open("a") as errors:
            self.process = subprocess.Popen(
                command,
                cwd=Path(__file__).parent,
                env=ENVIRONMENT,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        self.process.send_signal(signal.SIGSTOP)

    def ask(self, *request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):  # then there is no answer either
            print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise BenchmarkError(f"{self.name} stopped; see {self.log}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


class Program(Contestant):
    """A program with the commands of main.cpp. Like the peers in Python, it stays alive between its turns."""

    def __init__(self, name: str, path: Path, threads: int, log: Path) -> None:
        self.name, self.path, self.threads, self.log = name, path, threads, log
        self.server: Server | None = None
        self.names = {line.partition("/")[0] for line in self.call("--benchmark_list_tests").split()}

    def call(self, *arguments: str) -> str:
        done = subprocess.run([self.path, *arguments], env=ENVIRONMENT, capture_output=True, text=True)
        if done.returncode != 0:
            raise BenchmarkError(f"{self.path.name} {' '.join(arguments)} failed: {done.stderr}")
        return done.stdout

    def peak_rates(self, name: str) -> list[float]:
        """Of a benchmark in limits.cpp, on one thread and on all."""
        options = ("--benchmark_min_time=0.1", "--benchmark_repetitions=10", "--benchmark_format=json")
        report = json.loads(self.call(f"--benchmark_filter=^{name}/", *options))
        runs = (run for run in report["benchmarks"] if run["run_type"] == "iteration")
        return [max(run["rate"] for run in form) for _, form in groupby(runs, key=lambda run: run["name"])]

    def load(self, workload: Workload, folder: Path) -> bool:
        """The first to load a workload writes the arrays that the others read."""
        self.close()
        if workload.name not in self.names:
            return False
        ENVIRONMENT["WEFT_BENCH_ARRAYS"] = str(folder.parent)
        exported = folder.with_name(f"{self.name}_{self.threads}") if folder.exists() else folder
        self.call("export", workload.name, str(exported))
        if exported != folder and (problem := disagreement(workload, folder, np.fromfile(exported / "result", "f"))):
            raise BenchmarkError(f"{workload.name}: {self.name} disagrees with weft: {problem}")
        self.server = Server(self.name, [str(self.path), "serve", workload.name, str(self.threads)], self.log)
        self.working_bytes = self.server.ask("load")
        return True

    def time(self, seconds: float) -> list[float]:
        assert self.server
        return list(self.server.ask("time", seconds))

    def close(self) -> None:
        if self.server:
            self.server.close()
        self.server = None


class PythonPeer(Server, Contestant):
    def __init__(self, name: str, implementation: str, threads: int, log: Path) -> None:
        super().__init__(name, [sys.executable, "-m", "peers.worker", implementation, str(threads)], log)

    def load(self, workload: Workload, folder: Path) -> bool:
        answer = self.ask("load", workload.name, str(folder))
        if answer["problems"]:
            raise BenchmarkError(f"{workload.name}: {self.name} disagrees with weft: {answer['problems'][0]}")
        self.working_bytes = answer["working_bytes"]
        return bool(answer["forms"])

    def time(self, seconds: float) -> list[float]:
        return list(self.ask("time", seconds))
