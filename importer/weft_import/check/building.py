"""A program that runs imported models. CMake builds it against weft's sources, or else an installed weft."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from ..errors import Refusal
from ..graph.values import Array

HERE = Path(__file__).parent
SOURCE = HERE.parents[2]


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


class Program:
    def __init__(self, folder: Path, flags: str = "-O2", are_many: bool = False) -> None:
        self.folder, self.flags, self.are_many = folder.resolve(), flags, are_many
        self.models = self.folder / "models"
        self.models.mkdir(parents=True, exist_ok=True)

    def set_models(self, files: Iterable[tuple[str, dict[str, str]]]) -> None:
        """Each file has a name, and the headers of some models by their names. Unchanged ones are not built again."""
        wanted = set()
        for stem, headers in files:
            for name, header in headers.items():
                write_if_changed(self.models / f"{name}.hpp", header)
            lines = ["#include <runner.hpp>", *(f'#include "{name}.hpp"' for name in headers)]
            lines += [
                f'static const bool has_model_{n} = weft_check::enlist("{n}", {n}::inputs, {n}::outputs);'
                for n in headers
            ]
            wanted.add(self.models / f"{stem}.cpp")
            write_if_changed(self.models / f"{stem}.cpp", "\n".join(lines) + "\n")
        for stale in set(self.models.glob("*.cpp")) - wanted:
            stale.unlink()

    def build(self) -> str:
        """Gives the compiler's output if it fails."""
        if not shutil.which("cmake") or not shutil.which("ninja"):
            raise Refusal("building it needs cmake and ninja in PATH")
        settings = {
            "MODELS": self.models,
            "WEFT_SOURCE": SOURCE if (SOURCE / "include/weft").is_dir() else "",
            "ARE_MANY": int(self.are_many),
            "CMAKE_CXX_FLAGS": self.flags,
            "WEFT_INSTRUCTION_SETS": "sse2",
        }
        build, jobs = self.folder / "build", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "2")
        for command in (
            ["cmake", "-G", "Ninja", "-S", HERE, "-B", build, *(f"-D{key}={value}" for key, value in settings.items())],
            ["ninja", "-C", build, "-j", jobs, "-k", "0"],
        ):
            done = subprocess.run(
                list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
            )
            if done.returncode != 0:
                return re.sub(r"\x1b\[[0-9;]*[mK]", "", done.stdout)
        return ""

    def command(self, name: str, weights: Path, inputs: Sequence[Array], threads: int = 0) -> list[str]:
        """Writes the inputs. The command writes what `outputs_of` reads."""
        files = [self.folder / f"{name}.{kind}" for kind in ("inputs", "outputs")]
        safetensors.numpy.save_file({str(i): np.array(array, order="C") for i, array in enumerate(inputs)}, files[0])
        return list(map(str, [self.folder / "build/models", name, weights, *files, threads]))

    def outputs_of(self, name: str) -> list[Array]:
        arrays = safetensors.numpy.load_file(self.folder / f"{name}.outputs")
        return [arrays[str(i)] for i in range(len(arrays))]

    def run(self, name: str, weights: Path, inputs: Sequence[Array]) -> list[Array]:
        done = subprocess.run(
            self.command(name, weights, inputs),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            raise Refusal(f"its run failed: {done.stderr.strip() or f'status {done.returncode}'}")
        return self.outputs_of(name)
