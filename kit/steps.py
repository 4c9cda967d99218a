"""Checks weft on this machine's GPU, and writes work/report.md. A step that is run again goes on where it stopped.

  smoke     trains a small model
  test      runs the tests
  sanitize  runs some of them under compute-sanitizer
  bench     checks and times the workloads beside PyTorch, torch.compile and JAX
  all       does these four, and goes on past a failure

After `build`, a step only builds its programs, which needs no GPU.
"""

import argparse
import fcntl
import hashlib
import os
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import machine
from build_tree import BuildError, BuildTree, Test, errors_for
from checks import Check, checks_of
from journal import Journal, Result, Verdict
from machine import Gpu
from pack import MANIFEST
from process import Process, interrupted

STEP_MINUTES, ALL_MINUTES = 8, 20
# In `all`, each is sure of so many minutes, however long those before it take.
STEPS = {"smoke": 2, "test": 5, "sanitize": 2, "bench": 7}
STOPPING_SHARE = 0.02  # of a limit, which is left for ending processes
CHECKS_AT_ONCE = 6
GIBIBYTES_FOR_A_CASE = 11  # on the GPU, for weft and its peers
DEFAULT_ARCHITECTURE = "90"


@dataclass(frozen=True)
class Request:
    steps: list[str]
    work: Path
    only_builds: bool = False
    names: list[str] = field(default_factory=list)
    minutes: float = STEP_MINUTES
    jobs: int = 1
    again: bool = False
    on_cpu: bool = False
    definitions: list[str] = field(default_factory=list)

    def wants(self, name: str) -> bool:
        return not self.names or any(part in name for part in self.names)


class Run:
    def __init__(self, source: Path, request: Request, gpu: Gpu | str) -> None:
        """`gpu` is a text that says why, if there is none."""
        self.source, self.request, self.gpu = source, request, gpu
        self.tree = BuildTree(source, request.work / ("cmake-cpu" if request.on_cpu else "cmake-gpu"), request.jobs)
        manifest = source.parent / MANIFEST
        self.journal = Journal(request.work, hashlib.sha256(manifest.read_bytes()).hexdigest())
        self.journal.machine = [f"GPU: {gpu}" if isinstance(gpu, Gpu) else f"No GPU: {gpu}", machine.tool_versions()]
        self.is_configured = self.has_checks = False

    def log(self, name: str) -> Path:
        return self.request.work / "logs" / (re.sub(r"\W", "_", name) + ".log")

    def configure(self, deadline: float) -> None:
        if self.request.on_cpu:
            options = ["-DWEFT_GPU=OFF", "-DWEFT_BUILD_TESTS=OFF", "-DWEFT_BUILD_EXAMPLES=OFF"]
            options += ["-DWEFT_BENCH_SERVERS=ON", "-DWEFT_NATIVE=ON"]
        else:
            if not (nvcc := os.environ.get("CUDACXX") or machine.cuda_tool("nvcc")):
                raise BuildError("nvcc, from the CUDA toolkit, is not in PATH")
            os.environ["CUDACXX"] = nvcc
            found = self.gpu.architecture if isinstance(self.gpu, Gpu) else self.tree.cached("CMAKE_CUDA_ARCHITECTURES")
            architecture = os.environ.get("CUDAARCHS") or found or DEFAULT_ARCHITECTURE
            options = [
                f"-DCMAKE_CUDA_ARCHITECTURES={architecture}",
                f"-DCUDAToolkit_ROOT={Path(nvcc).resolve().parents[1]}",
            ]
            self.journal.machine.append(f"Built for CUDA architecture {architecture}")
        options += [f"-DPython3_EXECUTABLE={sys.executable}", *(f"-D{text}" for text in self.request.definitions)]
        self.journal.machine += self.tree.configure(options, self.log("cmake"), deadline)
        self.is_configured = True
        print(*self.journal.machine, sep="\n", flush=True)

    def bench_programs(self) -> list[str]:
        return [name for name in self.tree.programs_in("bench") if self.request.wants(name)]

    def record_unbuilt(self, name: str, program: str, log: Path) -> None:
        if (errors := errors_for(program, log)) is not None:
            self.journal.record(name, Result(Verdict.FAILED, "it does not compile", output=errors))

    def run_check(self, check: Check, test: Test, deadline: float) -> None:
        program = (self.tree.folder / test.program).stat()
        fingerprint = f"{program.st_size} {program.st_mtime_ns} {self.gpu}"
        if not self.request.again and self.journal.passes.get(check.name) == fingerprint:
            self.journal.record(check.name, Result(Verdict.PASSED, "earlier, with this program and this GPU"))
        elif time.monotonic() < deadline and not interrupted.is_set():
            seconds = check.seconds * self.request.minutes / STEP_MINUTES
            self.journal.record(check.name, check.run(test, self.log(check.name), seconds, deadline), fingerprint)

    def run_tests(self, step: str, deadline: float) -> None:
        """Each runs as soon as it is built, while the others compile."""
        tests = self.tree.tests()
        checks = [check for check in checks_of(step, list(tests)) if self.request.wants(check.name)]
        self.journal.expect([check.name for check in checks])
        waiting: dict[str, list[Check]] = {}
        for check in checks:
            waiting.setdefault(tests[check.test].program, []).append(check)
        # The sanitizer leaves most cores idle.
        ahead = self.bench_programs() if step == "sanitize" and "bench" in self.request.steps else []
        log, started = self.log(f"build {step}"), []
        with ThreadPoolExecutor(CHECKS_AT_ONCE) as pool:
            for program in self.tree.build([*waiting, *ahead], log, deadline):
                for check in waiting.pop(program, []):
                    if self.request.only_builds:
                        self.journal.record(check.name, Result(Verdict.BUILT))
                    else:
                        started.append(pool.submit(self.run_check, check, self.tree.tests()[check.test], deadline))
        for future in started:
            future.result()
        for program, unbuilt in waiting.items():
            for check in unbuilt:
                self.record_unbuilt(check.name, program, log)

    def run_bench(self, deadline: float) -> None:
        """Nothing is timed until the compilers have ended."""
        if not (programs := self.bench_programs()):
            return
        self.journal.expect(programs if self.request.only_builds else ["bench"])
        log = self.log("build bench")
        built = set(self.tree.build(programs, log, deadline))
        for program in programs:
            if program not in built:
                self.record_unbuilt(program, program, log)
            elif self.request.only_builds:
                self.journal.record(program, Result(Verdict.BUILT))
        if self.request.only_builds or time.monotonic() >= deadline or interrupted.is_set():
            return
        results = self.request.work / ("bench-cpu" if self.request.on_cpu else "bench-gpu")
        tables, log, start = results / "tables.md", self.log("bench"), time.monotonic()
        tables.unlink(missing_ok=True)
        command = [sys.executable, str(self.source / "bench/on_gpu.py"), str(results)]
        command += [str(self.tree.folder / program) for program in programs]
        room = self.gpu.gibibytes // GIBIBYTES_FOR_A_CASE if isinstance(self.gpu, Gpu) else self.request.jobs
        command += [f"--at-once={max(1, min(self.request.jobs // 2, room))}"]
        command += ["--again"] * self.request.again + ["--cpu"] * self.request.on_cpu
        print(f"Timing; see {log}", flush=True)
        status, seconds = Process(command, log, deadline).wait(), time.monotonic() - start
        if tables.exists():
            self.journal.add_tables(tables.read_text())
            print(tables.read_text())
        if status == 0:
            self.journal.record("bench", Result(Verdict.PASSED, "the results agree; the goals are below", seconds))
        elif status is not None:
            self.journal.record("bench", Result(Verdict.FAILED, "see below", seconds, log.read_text(errors="replace")))

    def run_step(self, step: str, deadline: float) -> bool:
        request = self.request
        title = "build " * request.only_builds + step + " on the CPU" * request.on_cpu
        title += f" ({' '.join(request.names)})" if request.names else ""
        needs_gpu = not request.only_builds and not request.on_cpu
        self.journal.begin(title, self.gpu.name if needs_gpu and isinstance(self.gpu, Gpu) else "on no GPU")
        try:
            if needs_gpu and not isinstance(self.gpu, Gpu):
                self.journal.record(step, Result(Verdict.FAILED, f"nothing was run, as there is no GPU: {self.gpu}"))
                return False
            if not self.is_configured:
                self.configure(deadline)
            if step == "bench":
                self.run_bench(deadline)
            else:
                self.run_tests(step, deadline)
        except (BuildError, OSError) as error:
            self.journal.record(step, Result(Verdict.FAILED, str(error).splitlines()[0], output=str(error)))
        self.journal.save()
        self.has_checks |= bool(self.journal.verdicts(title))
        return self.journal.succeeded(title) or (bool(request.names) and not self.journal.verdicts(title))

    def run_steps(self) -> bool:
        minute, steps = 60 * (1 - STOPPING_SHARE) * self.request.minutes / STEP_MINUTES, self.request.steps
        end = time.monotonic() + ALL_MINUTES * minute
        succeeded = True
        for number, step in enumerate(steps, 1):
            reserved = sum(STEPS[later] for later in steps[number:]) * minute
            deadline = min(time.monotonic() + STEP_MINUTES * minute, end - reserved)
            succeeded &= not interrupted.is_set() and self.run_step(step, deadline)
        print(f"\n{self.journal.summary()}\n\nThe report is {self.journal.report}")
        if succeeded and not self.has_checks:
            print(f"No check has {' or '.join(self.request.names)} in its name.")
        return succeeded and self.has_checks


def parse_request(kit: Path) -> Request:
    usage = "run [build] smoke|test|sanitize|bench|all [parts of the checks' names] [options]"
    parser = argparse.ArgumentParser("run", usage, __doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--work", type=Path, default=kit / "work", help="the folder for the build and the report")
    parser.add_argument("--minutes", type=float, default=STEP_MINUTES, help="a step's limit; the other limits follow")
    parser.add_argument("--jobs", type=int, default=machine.compile_jobs(), help="how many compilers run at once")
    parser.add_argument("--again", action="store_true", help="also repeats what has passed")
    parser.add_argument("--cpu", action="store_true", help="rehearses bench with weft and its peers on the CPU")
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="a setting for CMake")
    options = parser.parse_intermixed_args()
    only_builds = options.words[:1] == ["build"]
    step, *names = options.words[only_builds:] or ["all" if only_builds else ""]
    if step not in (*STEPS, "all"):
        parser.error(f"name one of the steps {', '.join(STEPS)} and all")
    if options.cpu and step != "bench":
        parser.error("--cpu is only for bench")
    if not options.minutes > 0 or options.jobs < 1:
        parser.error("--minutes and --jobs must be above 0")
    steps, work = list(STEPS) if step == "all" else [step], options.work.resolve()
    return Request(
        steps, work, only_builds, names, options.minutes, options.jobs, options.again, options.cpu, options.D
    )


def main() -> None:
    source = Path(__file__).resolve().parents[1]
    request = parse_request(source.parent)
    if not (source.parent / MANIFEST).exists():
        sys.exit("This is not a packed kit. Use ./run gpu")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: interrupted.set())
    try:
        request.work.mkdir(parents=True, exist_ok=True)
        with (request.work / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            sys.exit(0 if Run(source, request, machine.find_gpu()).run_steps() else 1)
    except BlockingIOError:
        sys.exit(f"Another run is using {request.work}")
    except OSError as error:
        sys.exit(f"{error}; --work names another folder")


if __name__ == "__main__":
    main()
