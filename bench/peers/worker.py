"""One peer in a process of its own: python -m peers.worker <module.Class> <threads>.

It answers each line of JSON on its input with one on its output.
"""

import ctypes
import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers.models import Peer, Step
from peers.problem import Problem, disagreement
from workloads import all_workloads


def prepare_process(threads: int) -> None:
    """glibc keeps the memory that is freed, or each large result would pay for new pages."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ.update(OMP_NUM_THREADS=str(threads), MKL_NUM_THREADS=str(threads), TF_CPP_MIN_LOG_LEVEL="3")
    if library := os.environ.get("WEFT_BENCH_HIDE_AVX512"):
        ctypes.CDLL(library).hide_avx512()
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    for option, value in {trim_threshold: 2**31 - 1, mmap_max: 0, arena_max: 1}.items():
        ctypes.CDLL(None).mallopt(option, value)


def median_seconds(step: Step, seconds: float) -> float:
    step()  # the caches hold another process's data
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class Worker:
    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.forms: list[Step] = []

    def load(self, name: str, folder: str) -> dict[str, Any]:
        workload = all_workloads()[name]
        self.forms = list(self.peer.forms(Problem.load(workload, Path(folder))))
        results = (self.peer.on_host([step() for _ in range(3)][-1]) for step in self.forms)
        problems = [disagreement(workload, Path(folder), result) for result in results]
        working_bytes = self.peer.working_bytes(self.forms[0]) if self.forms and workload.trains else None
        return {"forms": len(self.forms), "problems": [p for p in problems if p], "working_bytes": working_bytes}

    def load_published(self, *request: Any) -> list[list[float]]:
        self.forms = list(self.peer.published_forms(*request))
        return [[step() for _ in range(3)][-1].flatten().tolist() for step in self.forms]

    def time(self, seconds: float) -> list[float]:
        return [median_seconds(step, seconds) for step in self.forms]


def serve(make_worker: Callable[[], object]) -> None:
    """A request names one of the worker's methods."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must not reach the answers
    worker = make_worker()
    for line in sys.stdin:
        command, *arguments = json.loads(line)
        print(json.dumps(getattr(worker, command)(*arguments)), file=answers, flush=True)


def main() -> None:
    module, _, name = sys.argv[1].partition(".")
    threads = int(sys.argv[2])
    prepare_process(threads)
    serve(lambda: Worker(getattr(importlib.import_module(f"peers.{module}"), name)(threads)))


if __name__ == "__main__":
    main()
