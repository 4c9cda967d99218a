"""Runs clang-tidy on every source file, with the flags of a build folder.

Checks walk all of a file's headers first, which is most of a small file's time. So small files with equal flags are
pasted into one unit, each in a namespace. If a unit fails, its files are linted one by one, and that decides.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FILES_IN_A_UNIT = 5
# Checks visit every instantiation. These folders make by far the most, and these checks would double their time.
LARGE = [ROOT / "test" / name for name in ("systems", "mesh", "tensorflow", "cuda", "deep")]
# These define what their headers declare, or one name twice on purpose.
NEVER_PASTED = [*LARGE, ROOT / "test/simulator", ROOT / "test/link"]
SLOWEST_CHECKS = [
    "bugprone-inc-dec-in-conditions",
    "bugprone-multiple-new-in-one-expression",
    "bugprone-narrowing-conversions",
    "bugprone-optional-value-conversion",
    "bugprone-undelegated-constructor",
    "bugprone-unused-raii",
    "bugprone-unused-return-value",
    "bugprone-use-after-move",
    "misc-unused-using-decls",
    "modernize-use-nullptr",
    "modernize-use-using",
    "performance-move-const-arg",
    "performance-unnecessary-copy-initialization",
    "readability-container-size-empty",
]
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
# What means something else in a namespace, or after another file's headers.
NEEDS_ITS_OWN_UNIT = re.compile(r'^(namespace [\w:]+ \{|extern "C"|#error|#(if|define)[\s\S]*^#include)', re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    files: list[Path]
    flags: tuple[str, ...]


def read_flags(build: Path) -> dict[Path, tuple[str, ...]]:
    """A file that is built twice is linted with its first command."""
    flags: dict[Path, tuple[str, ...]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags.setdefault(Path(entry["file"]).resolve(), tuple(words[1 : words.index("-o")]))
    return flags


def is_large(file: Path) -> bool:
    return file.parent in LARGE


def make_units(files: list[Path], flags: dict[Path, tuple[str, ...]]) -> list[Unit]:
    """The slowest come first, so that the run ends evenly."""
    units = []
    alike = defaultdict(list)
    for file in files:
        if file.parent in NEVER_PASTED or NEEDS_ITS_OWN_UNIT.search(file.read_text()):
            units.append(Unit([file], flags[file]))
        else:
            alike[file.parent, flags[file]].append(file)
    for (_, own), group in alike.items():
        count = -(-len(group) // FILES_IN_A_UNIT)
        units += [Unit(group[first::count], own) for first in range(count)]
    return sorted(units, key=lambda unit: (-len(unit.files), not is_large(unit.files[0])))


def paste(files: list[Path], folder: Path) -> Path:
    """Pasted and not included, since some checks look only at the main file."""
    texts = [file.read_text() for file in files]
    lines = list(dict.fromkeys(line.split("  //")[0] for text in texts for line in INCLUDE.findall(text)))
    lines += [f"namespace file_{number} {{\n{INCLUDE.sub('', text)}}}" for number, text in enumerate(texts)]
    pasted = folder / files[0].relative_to(ROOT)
    pasted.parent.mkdir(parents=True, exist_ok=True)
    pasted.write_text("\n".join(lines) + "\n")
    return pasted


def lint(unit: Unit, folder: Path) -> bool:
    first, alone = unit.files[0], len(unit.files) == 1
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    if is_large(first):
        command.append("--checks=" + ",".join(f"-{check}" for check in SLOWEST_CHECKS))
    source = first if alone else paste(unit.files, folder)
    # The build has the compiler's warnings, and a `main` in a namespace would get a false one.
    command += [str(source), "--", *unit.flags, "-Wno-error", f"-iquote{first.parent}"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode == 0:
        return True
    if alone:
        print(f"{first} failed:\n{result.stdout}", flush=True)
        return False
    failed = [file for file in unit.files if not lint(Unit([file], unit.flags), folder)]
    if not failed:
        print(f"These files pass only one by one, which is slower:\n{result.stdout[:2000]}", flush=True)
    return not failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("build", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    given = parser.parse_args()
    files = [file.resolve() for file in given.files]
    flags = read_flags(given.build)
    if unknown := [str(file) for file in files if file not in flags]:
        sys.exit(f"no target has {', '.join(unknown)}; see compiled_elsewhere in test/CMakeLists.txt")
    with ThreadPoolExecutor(given.jobs) as pool:
        passed = list(pool.map(lambda unit: lint(unit, given.build / "lint"), make_units(files, flags)))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
