"""Times the demo's convolutional network on one rank and on two, each of one thread, beside PyTorch's DDP."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import report

HERE = Path(__file__).resolve().parent
BATCHES = [64, 256]


def time_row(title: str, command: list[object], batch: int, rounds: int) -> str:
    words = [HERE.parent / "cmake/mpirun_here.sh", 2, *command, batch, rounds]
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{title} failed:\n{done.stderr}")
    alone, together, apart = zip(*(map(float, line.split()) for line in done.stdout.splitlines()), strict=True)
    gains, limits = ([a / b for a, b in zip(alone, times, strict=True)] for times in (together, apart))
    low, middle, high = statistics.quantiles(gains)
    return report.row(
        f"{title}, batch {batch}",
        *(f"{statistics.median(times) * 1e3:.1f}" for times in (alone, together)),
        f"{middle:.2f}",
        f"{low:.2f} to {high:.2f}",
        f"{statistics.median(limits):.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench distributed", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=20, choices=range(2, 1000), metavar="N", help="turns for each")
    arguments = parser.parse_args()
    print(report.heading("milliseconds a step", "one rank", "two ranks", "speed-up", "quartiles", "sending none"))
    for batch in BATCHES:
        print(time_row("weft", [arguments.build / "bench/weft_distributed"], batch, arguments.rounds), flush=True)
        with tempfile.TemporaryDirectory() as folder:
            peer = [sys.executable, HERE / "peers/data_parallel.py", f"{folder}/meeting"]
            print(time_row("PyTorch", peer, batch, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
