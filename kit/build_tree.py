"""A build folder of CMake and Ninja: its tests, and its programs as they become ready."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from process import Process

LINKING = re.compile(r"^\[\d+/\d+\] Linking \w+ executable (.*)\n", re.MULTILINE)
NINJA_ENVIRONMENT = {"NINJA_STATUS": "[%f/%t] ", "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class BuildError(Exception):
    pass


@dataclass(frozen=True)
class Test:
    name: str
    program: str  # relative to the build folder, as Ninja names it
    command: list[str]  # empty until the program is built
    environment: dict[str, str]
    pass_pattern: str
    skip_pattern: str


class BuildTree:
    def __init__(self, source: Path, folder: Path, jobs: int) -> None:
        self.source, self.folder, self.jobs = source, folder, jobs

    def cached(self, variable: str) -> str | None:
        cache = self.folder / "CMakeCache.txt"
        match = re.search(rf"^{variable}:\w+=(.*)$", cache.read_text(), re.MULTILINE) if cache.exists() else None
        return match[1] if match else None

    def configure(self, options: list[str], log: Path, deadline: float) -> list[str]:
        """Returns what weft says that it found and missed."""
        places = [self.cached("CMAKE_HOME_DIRECTORY"), self.cached("CMAKE_CACHEFILE_DIR")]
        if all(places) and places != [str(self.source), str(self.folder)]:
            shutil.rmtree(self.folder)  # the kit was moved, and a build is tied to its paths
        # Linking has places of its own, or Ninja would put it off until every file is compiled.
        pools = [f"-DCMAKE_JOB_POOLS=compile={self.jobs}", "-DCMAKE_JOB_POOL_COMPILE=compile"]
        command = ["cmake", "-S", str(self.source), "-B", str(self.folder), "--preset", "gpu", *pools, *options]
        if (status := Process(command, log, deadline).wait()) != 0:
            raise BuildError("CMake ran out of time" if status is None else f"CMake failed:\n{log.read_text()[-3000:]}")
        return re.findall(r"^-- weft: (.*)$", log.read_text(), re.MULTILINE)

    def ask(self, *command: str) -> str:
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise BuildError(f"{command[0]} failed:\n{done.stdout[-1000:]}{done.stderr}")
        return done.stdout

    def tests(self) -> dict[str, Test]:
        """Those that name their program, in CMake's order."""
        tests = {}
        for entry in json.loads(self.ask("ctest", "--show-only=json-v1"))["tests"]:
            properties = {item["name"]: item["value"] for item in entry.get("properties", [])}
            if "REQUIRED_FILES" in properties:
                tests[entry["name"]] = Test(
                    entry["name"],
                    str(Path(properties["REQUIRED_FILES"][0]).relative_to(self.folder)),
                    entry.get("command", []),
                    dict(setting.split("=", 1) for setting in properties.get("ENVIRONMENT", [])),
                    "|".join(properties.get("PASS_REGULAR_EXPRESSION", [])),
                    "|".join(properties.get("SKIP_REGULAR_EXPRESSION", [])),
                )
        return tests

    def programs_in(self, folder: str) -> list[str]:
        return re.findall(rf"^({folder}/\w+): \w+_EXECUTABLE_LINKER", self.ask("ninja", "-t", "targets", "all"), re.M)

    def build(self, programs: list[str], log: Path, deadline: float) -> Iterator[str]:
        """Yields each program as soon as it is up to date. One that is not yielded does not exist afterwards."""
        if not programs:
            return
        planned = re.findall(r"Linking \w+ executable (.*)", self.ask("ninja", "-n", *programs))
        stale = [program for program in programs if program in planned]
        for program in stale:
            (self.folder / program).unlink(missing_ok=True)
        yield from (program for program in programs if program not in stale)
        log.unlink(missing_ok=True)
        if not stale:
            return
        command = ["ninja", "-C", str(self.folder), "-k", "0", "-j", str(self.jobs + 2), *stale]
        ninja, is_running = Process(command, log, deadline, NINJA_ENVIRONMENT), True
        try:
            while is_running:
                is_running = ninja.is_running()
                for program in LINKING.findall(log.read_text(errors="replace")):
                    if program in stale and (self.folder / program).exists():
                        stale.remove(program)
                        yield program
        finally:
            if is_running:
                ninja.stop()
            for program in stale:
                (self.folder / program).unlink(missing_ok=True)


def errors_for(program: str, log: Path) -> str | None:
    """Why Ninja could not build it: its own errors, or else any, which then are a library's. None if time ran out."""
    text = log.read_text(errors="replace") if log.exists() else ""
    failures = re.findall(r"^FAILED: (.*)\n.*\n((?:(?!\[\d+/\d+\] |ninja: ).*\n)*)", text, re.MULTILINE)
    own = [errors for outputs, errors in failures if re.search(rf"\b{Path(program).name}(\.dir/|\s|$)", outputs)]
    others = [errors for _, errors in failures if "interrupted" not in text]
    return next(iter(own + others), None)
