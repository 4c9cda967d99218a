"""Reports clang-tidy's findings in every source file, given a finished build with WEFT_LINT.

That build has left a report beside each object: see lint_plugin.cpp. The files that it leaves out are parsed here, and
so is the library's own text.
"""

import argparse
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
# Its flags let the simulator stand for CUDA, and have MPI and the libraries of the other opt-in parts.
FILE_WITH_ALL_PARTS = ROOT / "test/package/parts.cpp"


class Command(NamedTuple):
    compiler_and_flags: list[str]
    source: Path
    output: str = ""


def read_commands(build: Path) -> list[Command]:
    commands = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        option = words.index("-o")
        commands.append(Command(words[:option], Path(entry["file"]).resolve(), words[option + 1]))
    return commands


def default_outputs(build: Path) -> set[str]:
    """A target that is built only by name may have left a stale report."""
    words = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "all"], text=True).split()
    return {word for word in words if word.endswith(".o")}


def library_commands(build: Path, commands: dict[Path, Command]) -> list[Command]:
    """Every header as header-only code with CUDA, and those of the run time as separately compiled code without it."""
    headers = sorted(ROOT.glob("include/**/*.hpp"))
    every_header = build / "every_header.cpp"
    every_header.write_text("".join(f"#include <{path.relative_to(ROOT / 'include')}>\n" for path in headers))
    header_only = [*commands[FILE_WITH_ALL_PARTS].compiler_and_flags, "-UWEFT_SEPARATE_COMPILATION"]
    run_time = commands[ROOT / "src/run_time.cpp"]
    return [
        Command([*header_only, "-DWEFT_LINT_LIBRARY"], every_header),
        Command([*run_time.compiler_and_flags, "-DWEFT_LINT_LIBRARY"], run_time.source),
    ]


def parse(command: Command, build: Path) -> str:
    """Returns the findings, or the compiler's errors. Its warnings are the build's business."""
    words = [*command.compiler_and_flags, "-Wno-error", "-fsyntax-only", str(command.source)]
    result = subprocess.run(words, cwd=build, capture_output=True, text=True, check=False)
    return result.stdout if result.returncode == 0 else f"{command.source} does not compile:\n{result.stderr}"


def check_the_linter(build: Path, commands: dict[Path, Command]) -> None:
    """No findings must mean no mistakes, so it has to find those that are planted in lint_samples/."""
    folder = ROOT / "test/project/lint_samples"
    flags = [*commands[ROOT / "src/run_time.cpp"].compiler_and_flags, f"-I{folder}/include"]
    for more_flags, marker in ([], "// finds "), (["-DWEFT_LINT_LIBRARY"], "// in the library's text, finds "):
        report = parse(Command([*flags, *more_flags], folder / "program.cc"), build)
        planted = [
            (f"{file}:{number}: ", f"[{line.partition(marker)[2]}]")
            for file in (folder / "program.cc", folder / "include/weft/sample.hpp")
            for number, line in enumerate(file.read_text().splitlines(), start=1)
            if marker in line
        ]
        assert planted
        for place, check in planted:
            if not any(line.startswith(place) and line.endswith(check) for line in report.splitlines()):
                sys.exit(f"The linter missed {place}{check}. It said:\n{report}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("build", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()
    build, files = arguments.build.resolve(), [file.resolve() for file in arguments.files]

    commands = read_commands(build)
    first_commands = {command.source: command for command in reversed(commands)}
    if unknown := [str(file) for file in files if file not in first_commands]:
        sys.exit(f"no target has {', '.join(unknown)}; see compiled_elsewhere in test/CMakeLists.txt")
    check_the_linter(build, first_commands)

    outputs = default_outputs(build)
    built = [command for command in commands if command.output in outputs and command.source in files]
    reports = [(build / f"{command.output}.lint").read_text() for command in built]
    left_out = [first_commands[file] for file in files if all(command.source != file for command in built)]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        reports += pool.map(lambda command: parse(command, build), library_commands(build, first_commands) + left_out)

    findings = dict.fromkeys(line for report in reports for line in report.splitlines())
    print("\n".join(findings) or f"No findings in {len(files)} files, of which {len(left_out)} were not built.")
    sys.exit(1 if findings else 0)


if __name__ == "__main__":
    main()
