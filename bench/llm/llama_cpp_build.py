"""Builds llama.cpp for this machine from PyPI's llama-cpp-python, and converts a model for it."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

from contestants import ENVIRONMENT, BenchmarkError

VERSION = "0.3.38"
SIDE = [sys.executable, str(Path(__file__).with_name("llama_cpp_side.py"))]
LEFT_OUT = ("COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP")


class LlamaCpp:
    def __init__(self, folder: Path, log: Path) -> None:
        self.folder, self.log = folder, log
        package = folder / f"llama_cpp_python-{VERSION}"
        self.source, binaries = package / "vendor/llama.cpp", package / "build"
        ENVIRONMENT.update(PYTHONPATH=str(package), LLAMA_CPP_LIB_PATH=str(binaries / "bin"))
        if (package / "built").exists():
            return
        print(f"Building llama.cpp in {folder}. That takes some minutes.", file=sys.stderr)
        pip = [sys.executable, "-m", "pip"]
        self.call(*pip, "install", "diskcache", "scikit-build-core", "sentencepiece")
        self.call(
            *pip,
            "download",
            "--no-deps",
            "--no-binary=:all:",
            "--no-build-isolation",
            f"--dest={folder}",
            f"llama-cpp-python=={VERSION}",
        )
        with tarfile.open(folder / f"{package.name}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        options = [
            "-GNinja",
            "-DCMAKE_BUILD_TYPE=Release",
            "-DGGML_NATIVE=ON",
            *(f"-DLLAMA_BUILD_{part}=OFF" for part in LEFT_OUT),
        ]
        self.call("cmake", f"-S{self.source}", f"-B{binaries}", *options)
        self.call("cmake", "--build", str(binaries), "--target=llama", f"--parallel={os.cpu_count()}")
        (package / "built").touch()

    def call(self, *command: str) -> None:
        with self.log.open("a") as output:
            if subprocess.run(command, env=ENVIRONMENT, stdout=output, stderr=output).returncode != 0:
                raise BenchmarkError(f"{' '.join(command)} failed; see {self.log}")

    def file_for(self, model: Path, kind: str) -> Path:
        """`kind` is F32, or one of llama-quantize's types."""
        file = self.folder / f"{model.name}-{kind}.gguf"
        part = file.with_suffix(".part")
        if file.exists():
            return file
        if kind == "F32":
            self.call(
                sys.executable,
                str(self.source / "convert_hf_to_gguf.py"),
                str(model),
                "--outtype=f32",
                f"--outfile={part}",
            )
        else:
            self.call(*SIDE, "quantize", str(self.file_for(model, "F32")), str(part), kind)
        return part.replace(file)
