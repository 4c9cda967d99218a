"""The kit's checks: a test, alone or under one of compute-sanitizer's tools."""

import re
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from build_tree import Test
from journal import Result, Verdict
from machine import cuda_tool
from process import Process

SMOKE_TESTS = ["gpu/cuda/smoke", "examples/gpu"]

# Some tests make calls fail on purpose.
SANITIZER_OPTIONS = ["--error-exitcode", "1", "--print-limit", "10", "--report-api-errors", "no"]
OWN_KERNELS = ["--kernel-name", "kns=weft"]
# Each tool's options and tests. racecheck and synccheck get the kernels that share memory or have barriers. initcheck
# must see every write, so it gets tests that call no library.
SANITIZERS = {
    "memcheck": (
        [],
        ["cuda/smoke", "cuda/kernels", "cuda/libraries", "cuda/sessions", "unit/layout", "unit/padding", "unit/half"],
    ),
    "racecheck": (OWN_KERNELS, ["cuda/smoke", "cuda/kernels", "unit/updates", "tensorflow/algebra"]),
    "synccheck": (OWN_KERNELS, ["cuda/kernels", "tensorflow/algebra"]),
    "initcheck": ([], ["unit/padding", "unit/loops", "tensorflow/indexing"]),
}
TEST_SECONDS, SANITIZER_SECONDS = 120, 240


@dataclass(frozen=True)
class Check:
    test: str
    tool: str | None = None

    @property
    def name(self) -> str:
        return f"{self.tool}/{self.test}" if self.tool else self.test

    @property
    def seconds(self) -> int:
        """After which it counts as hung."""
        return SANITIZER_SECONDS if self.tool else TEST_SECONDS

    def run(self, test: Test, log: Path, seconds: float, deadline: float) -> Result:
        command, pattern = test.command, test.pass_pattern
        if self.tool:
            if not (sanitizer := cuda_tool("compute-sanitizer")):
                return Result(Verdict.FAILED, "compute-sanitizer is not in PATH")
            command = [sanitizer, "--tool", self.tool, *SANITIZER_OPTIONS, *SANITIZERS[self.tool][0], *command]
            pattern = r"SUMMARY: 0 (errors|hazards)"
        start = time.monotonic()
        try:
            status = Process(command, log, min(start + seconds, deadline), test.environment).wait()
        except OSError as error:
            return Result(Verdict.FAILED, f"it could not be started: {error}")
        taken, output = time.monotonic() - start, log.read_text(errors="replace")
        if status is None and taken < seconds:
            return Result(Verdict.UNFINISHED, "the step was stopped; run it again to go on", taken)
        if status is None:
            return Result(Verdict.FAILED, f"it had not ended after {seconds:.0f} s", taken, output)
        # A program that finds no GPU at all, where the kit found one, has failed.
        if test.skip_pattern and re.search(test.skip_pattern, output) and re.search("there is no GPU [1-9]", output):
            return Result(Verdict.SKIPPED, "it needs more GPUs", taken)
        if status != 0:
            cause = f"exit status {status}" if status > 0 else str(signal.strsignal(-status))
            return Result(Verdict.FAILED, cause, taken, output)
        if not re.search(pattern, output):
            return Result(Verdict.FAILED, "its output lacks the expected line", taken, output)
        assertions = re.search(r"assertions: +(\d+)", output)
        return Result(Verdict.PASSED, f"{assertions[1]} assertions" if assertions else "", taken)


def checks_of(step: str, tests: list[str]) -> list[Check]:
    """The most telling first."""
    if step == "sanitize":
        ranked = [
            (rank, Check(f"gpu/{name}", tool))
            for tool, (_, names) in SANITIZERS.items()
            for rank, name in enumerate(names)
        ]
        return [check for _, check in sorted(ranked, key=lambda entry: entry[0]) if check.test in tests]
    return [Check(name) for name in tests if (name in SMOKE_TESTS) == (step == "smoke")]
