"""weft and its peers as processes that take turns."""

import json
import os
import signal
import statistics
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


class Program(Contestant):
    """A Google Benchmark program. Its forms are one thread and all."""

    REPETITIONS = 5

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path, self.environment = name, path, ENVIRONMENT
        self.names = {line.partition("/")[0] for line in self.call("--benchmark_list_tests").split()}

    def call(self, *arguments: str) -> str:
        done = subprocess.run([self.path, *arguments], env=self.environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise BenchmarkError(f"{self.path.name} {' '.join(arguments)} failed: {done.stderr}")
        return done.stdout

    def measure(self, name: str, seconds: float) -> list[list[dict[str, Any]]]:
        """The repetitions on one thread, and those on all."""
        report = self.call(
            f"--benchmark_filter=^{name}/",
            f"--benchmark_min_time={seconds / self.REPETITIONS}",
            f"--benchmark_repetitions={self.REPETITIONS}",
            "--benchmark_format=json",
        )
        runs = [run for run in json.loads(report)["benchmarks"] if run["run_type"] == "iteration"]
        return [list(form) for _, form in groupby(runs, key=lambda run: run["name"])]

    def load(self, workload: Workload, folder: Path) -> bool:
        self.workload, self.environment = workload, ENVIRONMENT | {"WEFT_BENCH_ARRAYS": str(folder.parent)}
        if workload.name not in self.names:
            return False
        if not (folder / "result").exists():
            self.call("export", workload.name, str(folder))
            return True
        exported = folder.with_name(self.name)
        self.call("export", workload.name, str(exported))
        if problem := disagreement(workload, folder, np.fromfile(exported / "result", np.float32)):
            raise BenchmarkError(f"{workload.name}: {self.name} disagrees with weft: {problem}")
        return True

    def time(self, seconds: float) -> list[float]:
        forms = self.measure(self.workload.name, seconds)
        self.working_bytes = forms[-1][0]["working_bytes"]
        return [statistics.median(run["real_time"] for run in runs) * 1e-6 for runs in forms]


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
