"""Times the compiler on a small expression, and on deeper and deeper encoders with their Adam step."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
ENCODER = ROOT / "test/deep/encoder.cpp"
LIMITS = ["-fconstexpr-ops-limit=4000000000", "-fconstexpr-loop-limit=100000000", "-fconstexpr-depth=4096"]
TUNED = ["-O2", "-march=native", "-fopenmp"]
SMALL = """#include <weft/weft.hpp>
int main() { return static_cast<int>(weft::eval(weft::tensor<float, 3>{1, 2, 3} * 2.0F + 1.0F)(0)); }
"""


def measure(title: str, source: Path, flags: list[str], folder: Path) -> None:
    command = [os.environ.get("CXX", "g++"), "-std=c++20", f"-I{ROOT / 'include'}", *flags, "-c", str(source)]
    _, status, usage = os.wait4(subprocess.Popen([*command, "-o", str(folder / "result.o")]).pid, 0)
    if status != 0:
        sys.exit(f"the compiler failed on {title}")
    print(f"| {title:36} | {usage.ru_utime + usage.ru_stime:7.1f} | {usage.ru_maxrss * 1024 / 1e9:4.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench compile", description=__doc__)
    parser.add_argument("layers", nargs="*", type=int, default=[3, 6, 12])
    depths = parser.parse_args().layers
    print(f"| {'program':36} | seconds |   GB |\n|{'-' * 38}|--------:|-----:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "small.cpp").write_text(SMALL)
        measure("a small expression, without flags", folder / "small.cpp", [], folder)
        measure("a small expression", folder / "small.cpp", TUNED, folder)
        for layers in depths:
            measure(f"{layers} layers", ENCODER, [*TUNED, *LIMITS, f"-DLAYERS={layers}"], folder)
            if layers == 6:
                measure("6 layers, with -g", ENCODER, [*TUNED, *LIMITS, "-g", "-DLAYERS=6"], folder)


if __name__ == "__main__":
    main()
