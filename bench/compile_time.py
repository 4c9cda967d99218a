"""Times the compiler: processor seconds and peak memory for each program, beside the headers of an earlier commit."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
ENCODER = ROOT / "test/deep/encoder.cpp"
PROGRAMS = ROOT / "bench/compile"
BASELINE = "eac3492"
EIGEN = Path(os.environ.get("EIGEN", "/usr/include/eigen3"))

GCC_LIMITS = ["-fconstexpr-ops-limit=4000000000", "-fconstexpr-loop-limit=100000000", "-fconstexpr-depth=4096"]
CLANG_LIMITS = ["-fconstexpr-steps=2000000000", "-fconstexpr-depth=4096"]
NVCC_LIMITS = ["-Xcudafe=--max_cost_constexpr_call=2000000000"]
GCC_12_COPIES = ["-mmove-max=128", "-mstore-max=128"]  # see cmake/weft-compiler.cmake


@dataclass(frozen=True)
class Program:
    title: str
    source: Path
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def encoder(stack: str, layers: int) -> Program:
    return Program(f"encoder with Adam, {stack}<{layers}>", ENCODER, (f"-DSTACK={stack}", f"-DLAYERS={layers}"))


def llama(stack: str) -> Program:
    return Program(f"Llama for inference, {stack}<30>", PROGRAMS / "llama.cpp", (f"-DSTACK={stack}",))


SMALL = Program("one product and one tanh", PROGRAMS / "small.cpp")
SMALL_IN_EIGEN = Program("the same in Eigen", PROGRAMS / "small_eigen.cpp", (f"-I{EIGEN}", "-DNDEBUG"))
CALLER = Program("a file that calls a weft::function", ROOT / "examples/application/main.cpp")


def output_of(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def host_flags(compiler: str) -> list[str]:
    macros = output_of(compiler, "-dM", "-E", "-x", "c++", os.devnull).decode()
    if "__clang__" in macros:
        return CLANG_LIMITS
    return GCC_LIMITS + (GCC_12_COPIES if "#define __GNUC__ 12\n" in macros and "__x86_64__" in macros else [])


def cpu_command() -> list[str]:
    compiler = os.environ.get("CXX", "g++")
    return [compiler, "-std=c++20", "-O2", "-march=native", "-fopenmp", *host_flags(compiler)]


def nvcc_command() -> list[str]:
    host = [f"-Xcompiler={flag}" for flag in host_flags("g++")]
    return ["nvcc", "-std=c++20", "-O2", "-x", "cu", *NVCC_LIMITS, *host]


def is_commit(revision: str) -> bool:
    command = ["git", "-C", str(ROOT), "cat-file", "-e", f"{revision}^{{commit}}"]
    return shutil.which("git") is not None and subprocess.run(command, capture_output=True).returncode == 0


class Bench:
    def __init__(self, folder: Path, revision: str | None, turns: int) -> None:
        self.folder = folder
        self.turns = turns
        self.headers = ROOT / "include"
        self.earlier_headers = None if revision is None else folder / "include"
        self.earlier_costs: dict[tuple[str, Program], Cost] = {}
        if revision is not None:
            archive = output_of("git", "-C", ROOT, "archive", revision, "include")
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)

    def once(self, command: list[str], program: Program) -> Cost:
        arguments = [*command, *program.flags, "-c", str(program.source), "-o", str(self.folder / "result.o")]
        _, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, arguments[0], arguments), 0)
        if status != 0:
            sys.exit(f"{command[0]} failed on {program.title}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)

    def measure(self, command: list[str], program: Program) -> Cost:
        return min((self.once(command, program) for _ in range(self.turns)), key=lambda cost: cost.seconds)

    def earlier(self, command: list[str], program: Program | None) -> Cost | None:
        if program is None or self.earlier_headers is None:
            return None
        key = (command[0], program)
        if key not in self.earlier_costs:
            self.earlier_costs[key] = self.measure([*command, f"-I{self.earlier_headers}"], program)
        return self.earlier_costs[key]

    def flags_of_compiled(self, command: list[str]) -> list[str]:
        """What weft::compiled adds to a user's file. Its library and this header are built once, and are not timed."""
        header = self.folder / "precompiled.hpp"
        precompiled = header.with_suffix(".hpp.gch")
        separate = "-DWEFT_SEPARATE_COMPILATION"
        if not precompiled.exists():
            header.write_text("#include <weft/weft.hpp>\n")
            output_of(*command, f"-I{self.headers}", separate, "-x", "c++-header", header, "-o", precompiled)
        return [separate, "-Winvalid-pch", "-include", str(header)]

    def row(self, command: list[str], program: Program, base: Program | None, compiled: bool = True) -> None:
        """Shares are of the time that the earlier headers take for `base`."""
        before = self.earlier(command, base)
        now = [*command, f"-I{self.headers}"]
        costs = [self.measure(now, program)]
        if compiled:
            costs.append(self.measure(now + self.flags_of_compiled(command), program))
        cells = [f"{cost}" + (f" ({cost.seconds / before.seconds:.2f})" if before else "") for cost in costs]
        title = program.title + (", nvcc" if command[0] == "nvcc" else "")
        print_row(title, "" if before is None else str(before) + ("" if base == program else " *"), *cells)


def print_row(title: str, before: str, header_only: str, compiled: str = "") -> None:
    print(f"| {title:40} | {before:>20} | {header_only:>24} | {compiled:>24} |", flush=True)


def main() -> None:
    groups = ["small", "encoder", "llama", "caller", "nvcc"]
    parser = argparse.ArgumentParser(prog="./run bench compile", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="group", help=f"of {', '.join(groups)}; all by default")
    parser.add_argument("--against", metavar="COMMIT", help=f"{BASELINE} by default, if the history has it")
    parser.add_argument("--layers", type=int, default=12, help="of the unrolled encoder")
    parser.add_argument("--turns", type=int, default=1, help="compile each program so often, and take the fastest")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    if options.against is not None and not is_commit(options.against):
        parser.error(f"{options.against} is no commit of this repository")
    if options.layers < 1 or options.turns < 1:
        parser.error("--layers and --turns must be positive")
    chosen = options.groups or groups
    revision = options.against or (BASELINE if is_commit(BASELINE) else None)

    cpu = cpu_command()
    print(output_of(cpu[0], "--version").decode().splitlines()[0], "with -O2 -march=native -fopenmp\n")
    print_row("program", revision or "", "header-only (share)", "weft::compiled (share)")
    print_row("-" * 40, "-" * 19 + ":", "-" * 23 + ":", "-" * 23 + ":")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), revision, options.turns)
        unrolled = encoder("unroll", options.layers)
        if "small" in chosen:
            bench.row(cpu, SMALL, SMALL)
            if (EIGEN / "Eigen/Core").exists():
                bench.row(cpu, SMALL_IN_EIGEN, None, compiled=False)
            else:
                print(f"Eigen is not in {EIGEN}; set EIGEN to its folder", file=sys.stderr)
        if "encoder" in chosen:
            bench.row(cpu, unrolled, unrolled)
            bench.row(cpu, encoder("repeat", 48), unrolled)
        if "llama" in chosen:
            bench.row(cpu, llama("unroll"), llama("unroll"))
            bench.row(cpu, llama("repeat"), llama("unroll"))
        if "caller" in chosen:
            bench.row(cpu, CALLER, None, compiled=False)
        if "nvcc" in chosen and shutil.which("nvcc") is None:
            print("nvcc is not on the PATH", file=sys.stderr)
        elif "nvcc" in chosen:
            shallow = encoder("unroll", 3)
            bench.row(nvcc_command(), shallow, shallow, compiled=False)
            bench.row(nvcc_command(), encoder("repeat", 48), shallow, compiled=False)
    if revision is not None and {"encoder", "llama", "nvcc"} & set(chosen):
        print("\n* The unrolled program of the row above.")


if __name__ == "__main__":
    main()
