"""Packs a kit, and runs its steps on a small project that stands in for weft, with a GPU that is only claimed."""

import contextlib
import io
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "kit"))

import pack
from machine import Gpu
from steps import Request, Run

GPU = Gpu("A claimed GPU", "90", 80, "13.0")

# Its "compiler" copies a script, so that no time goes on C++.
PROJECT = """
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CXX_COMPILER_FORCED ON)
set(CMAKE_CXX_COMPILER_ID_RUN ON)
project(stand_in LANGUAGES CXX)
set(CMAKE_CXX_COMPILE_OBJECT "sh -n <SOURCE> && cp <SOURCE> <OBJECT>")
set(CMAKE_CXX_LINK_EXECUTABLE "install <OBJECTS> <TARGET>")
message(STATUS "weft: cuDNN 9 was not found")
enable_testing()
foreach(name smoke broken kernels sessions)
  add_executable(${name} ${name}.cpp)
  add_test(NAME gpu/cuda/${name} COMMAND ${name})
  set_tests_properties(gpu/cuda/${name} PROPERTIES REQUIRED_FILES $<TARGET_FILE:${name}>)
endforeach()
"""
PRESETS = '{"version": 3, "configurePresets": [{"name": "gpu", "generator": "Ninja"}]}'


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="weft kit ")).resolve()
        self.addCleanup(shutil.rmtree, self.folder)


class Packing(InFolder):
    def test_a_kit_is_small_has_its_dependencies_and_can_be_moved(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            pack.pack(self.folder / "first")
        kit = (self.folder / "first").rename(self.folder / "second place")
        self.assertLess(sum(path.stat().st_size for path in kit.rglob("*")), 48 << 20)
        for name in ("boost/hana/config.hpp", "boost/mp11/list.hpp", "xsimd/arch/xsimd_sse2.hpp", "doctest/doctest.h"):
            self.assertTrue((kit / "source/third_party/include" / name).exists(), name)
        self.assertIn("Redistribution", (kit / "source/third_party/LICENSE.xsimd").read_text())
        hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHON": sys.executable}
        done = subprocess.run([kit / "run", "all"], env=hidden, capture_output=True, text=True)
        self.assertEqual(done.returncode, 1, done.stderr)
        report = (kit / "work/report.md").read_text()
        self.assertEqual(report.count("nothing was run, as there is no GPU"), 4)
        self.assertNotIn("passed", report + done.stdout)

    def test_a_folder_of_other_files_is_refused(self) -> None:
        (self.folder / "notes").write_text("mine")
        self.assertRaisesRegex(pack.PackError, "neither an empty folder nor a kit", pack.write, {"a": b""}, self.folder)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["notes"])

    def test_packing_again_touches_only_its_own_files_that_differ(self) -> None:
        pack.write({"same": b"1", "new": b"1", "gone": b"1"}, self.folder)
        (self.folder / "notes").write_text("mine")
        os.utime(self.folder / "same", (5, 5))
        pack.write({"same": b"1", "new": b"2"}, self.folder)
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"same", "new", "notes", pack.MANIFEST})
        self.assertEqual(((self.folder / "same").stat().st_mtime, (self.folder / "new").read_text()), (5, "2"))
        (self.folder / "new").write_text("edited")
        for files in ({"new": b"3"}, {}, {"new": b"edited", "notes": b""}):
            self.assertRaisesRegex(pack.PackError, "would lose your changes", pack.write, files, self.folder)
        self.assertEqual([(self.folder / name).read_text() for name in ("new", "notes")], ["edited", "mine"])


class Steps(InFolder):
    def setUp(self) -> None:
        super().setUp()
        self.kit = self.folder / "kit"
        pack.write({"source/CMakeLists.txt": PROJECT.encode(), "source/CMakePresets.json": PRESETS.encode()}, self.kit)
        for name in ("smoke", "broken", "kernels", "sessions"):
            self.write_program(name, "")
        settings = {"CUDACXX": "/none/bin/nvcc", "PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}"}
        patch = mock.patch.dict(os.environ, settings)
        patch.start()
        self.addCleanup(patch.stop)

    def write_program(self, name: str, script: str) -> None:
        (self.kit / f"source/{name}.cpp").write_text(f'#!/bin/sh\necho {name} >>"{self.folder}/ran"\n{script}\n')

    def run_steps(self, *steps: str, gpu: Gpu | str = GPU, **options: Any) -> tuple[bool, list[str]]:
        """Whether they succeeded, and the programs that ran."""
        (self.folder / "ran").write_text("")
        with contextlib.redirect_stdout(io.StringIO()):
            succeeded = Run(self.kit / "source", Request(list(steps), self.kit / "work", **options), gpu).run_steps()
        self.report = (self.kit / "work/report.md").read_text()
        return succeeded, sorted((self.folder / "ran").read_text().split())

    def test_steps_go_on_past_failures_and_resume(self) -> None:
        self.write_program("smoke", "echo the loss is wrong; exit 1")
        self.write_program("broken", "if then")
        self.assertEqual(self.run_steps("smoke", "test"), (False, ["kernels", "sessions", "smoke"]))
        for words in ("the loss is wrong", "broken | FAILED | 0 | it does not compile", "cuDNN 9 was not found"):
            self.assertIn(words, self.report)
        self.write_program("broken", "")
        self.assertEqual(self.run_steps("test"), (True, ["broken"]))
        self.assertIn("the loss is wrong", self.report)
        self.write_program("kernels", "if then")  # the program that passed must not stand in for this one
        self.assertEqual(self.run_steps("test"), (False, []))
        self.assertEqual(self.run_steps("test", names=["sessions"], again=True), (True, ["sessions"]))
        self.assertEqual(self.run_steps("test", names=["no such"]), (False, []))

    def test_building_needs_no_gpu_and_a_moved_kit_builds_anew(self) -> None:
        self.assertEqual(self.run_steps("test", gpu="no driver", only_builds=True), (True, []))
        self.assertNotIn("passed", self.report)
        self.kit = self.kit.rename(self.folder / "moved kit")
        self.assertEqual(self.run_steps("smoke"), (True, ["smoke"]))

    def test_a_hung_program_or_one_that_finds_no_gpu_fails_alone(self) -> None:
        self.write_program("kernels", "exit 77")
        self.write_program("broken", "sleep 100")
        start = time.monotonic()
        with mock.patch("checks.TEST_SECONDS", 2):
            self.assertEqual(self.run_steps("test"), (False, ["broken", "kernels", "sessions"]))
        self.assertLess(time.monotonic() - start, 90)
        for words in ("it had not ended after 2 s", "kernels | FAILED", "sessions | passed"):
            self.assertIn(words, self.report)

    def test_a_step_that_runs_out_of_time_is_unfinished(self) -> None:
        self.write_program("smoke", "sleep 100")
        with mock.patch("checks.TEST_SECONDS", 10**6):
            self.assertFalse(self.run_steps("smoke", minutes=2 / 60)[0])
        self.assertRegex(self.report, "smoke . UNFINISHED|CMake ran out of time")

    def test_a_killed_run_leaves_no_process(self) -> None:
        os.mkfifo(pipe := self.folder / "pipe")
        script = "import pathlib, sys, process; process.Process(sys.argv[2:], pathlib.Path(sys.argv[1]), 1e99).wait()"
        command = ["sh", "-c", 'exec >"$0"; sleep 0.2; echo started; sleep 1000', str(pipe)]
        run = subprocess.Popen([sys.executable, "-c", script, self.folder / "log", *command], cwd=pack.ROOT / "kit")
        with pipe.open() as output:
            self.assertEqual(output.readline(), "started\n")
            run.kill()
            run.wait()
            self.assertTrue(select.select([output], [], [], 60)[0], "its writer should have ended")

    def test_the_sanitizer_must_say_that_it_found_nothing(self) -> None:
        (self.folder / "compute-sanitizer").write_text('#!/bin/sh\n[ "$2" = racecheck ] || echo SUMMARY: 0 errors\n')
        (self.folder / "compute-sanitizer").chmod(0o755)
        self.assertFalse(self.run_steps("sanitize")[0])
        for words in ("memcheck/gpu/cuda/kernels | passed", "racecheck/gpu/cuda/kernels | FAILED"):
            self.assertIn(words, self.report)


if __name__ == "__main__":
    unittest.main()
