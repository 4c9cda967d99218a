"""Times the demo's convolutional network on one rank and on two, each of one thread, beside PyTorch's DDP."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import report

BATCHES = [64, 256]
# Two ranks that send nothing show what the machine's second core is worth.
FORMS = [(1, "apart"), (2, "together"), (2, "apart")]


def time_form(command: list[str], ranks: int, mode: str, seconds: float) -> list[float]:
    launcher = [str(Path(__file__).resolve().parent.parent / "cmake/mpirun_here.sh"), str(ranks)]
    done = subprocess.run([*launcher, *command, mode, str(seconds), *map(str, BATCHES)], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command[-1]} failed:\n{done.stderr}")
    return [float(line) for line in done.stdout.split()]


def take_turn(build: Path, seconds: float) -> dict[tuple[str, int, str], list[float]]:
    times = {}
    for ranks, mode in FORMS:
        times["weft", ranks, mode] = time_form([str(build / "bench/weft_distributed")], ranks, mode, seconds)
    for ranks, mode in FORMS:
        with tempfile.TemporaryDirectory() as folder:
            peer = [sys.executable, str(Path(__file__).parent / "peers/data_parallel.py"), f"{folder}/meeting"]
            times["PyTorch", ranks, mode] = time_form(peer, ranks, mode, seconds)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench distributed", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N", help="turns for each")
    parser.add_argument("--seconds", type=float, default=1.5, help="of each turn, for each batch size")
    arguments = parser.parse_args()
    if not arguments.seconds > 0:
        parser.error("--seconds must be positive")
    turns = [take_turn(arguments.build, arguments.seconds) for _ in range(arguments.rounds)]
    print(report.heading("milliseconds a step", "one rank", "two ranks", "speed-up", "its range", "if nothing is sent"))
    for i, batch in enumerate(BATCHES):
        for name in ("weft", "PyTorch"):
            one, two, silent = ([turn[name, *form][i] for turn in turns] for form in FORMS)
            gains, limits = (sorted(a / b for a, b in zip(one, own, strict=True)) for own in (two, silent))
            print(
                report.row(
                    f"{name}, batch {batch}",
                    *(f"{statistics.median(own) * 1e3:.1f}" for own in (one, two)),
                    f"{statistics.median(gains):.2f}",
                    f"{gains[0]:.2f} to {gains[-1]:.2f}",
                    f"{statistics.median(limits):.2f}",
                )
            )


if __name__ == "__main__":
    main()
