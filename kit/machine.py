"""What this machine has: its GPU, its tools and its cores."""

import ctypes
import os
import shutil
import subprocess
from dataclasses import dataclass


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: str  # as CMake writes it: 90
    gibibytes: int
    driver: str  # the newest CUDA that it supports

    def __str__(self) -> str:
        return f"{self.name}, sm_{self.architecture}, {self.gibibytes} GiB, with a driver for CUDA {self.driver}"


def find_gpu() -> Gpu | str:
    """The one that programs take by default, or why there is none. It asks the driver, as they do."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "NVIDIA's driver is not installed"
    device, major, minor, version = (ctypes.c_int() for _ in range(4))
    name, size = ctypes.create_string_buffer(256), ctypes.c_size_t()
    major_capability, minor_capability = 75, 76
    status = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), major_capability, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), minor_capability, device)
        or driver.cuDeviceTotalMem_v2(ctypes.byref(size), device)
        or driver.cuDriverGetVersion(ctypes.byref(version))
    )
    if status != 0:
        message = ctypes.c_char_p()
        driver.cuGetErrorString(status, ctypes.byref(message))
        return f"NVIDIA's driver says: {message.value.decode() if message.value else f'error {status}'}"
    cuda = f"{version.value // 1000}.{version.value % 1000 // 10}"
    return Gpu(name.value.decode(), f"{major.value}{minor.value}", round(size.value / 2**30), cuda)


def cuda_tool(name: str) -> str | None:
    """In PATH, or else where the toolkit usually is."""
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(f"{home}/bin" for home in homes if home))


def tool_versions() -> str:
    def version(tool: str | None, marker: str = "") -> str:
        if not tool or not shutil.which(tool):
            return "missing"
        lines = subprocess.run([tool, "--version"], capture_output=True, text=True).stdout.splitlines()
        return next((line.split()[-1] for line in lines if marker in line and line.strip()), "unknown")

    found = {
        "nvcc": version(os.environ.get("CUDACXX") or cuda_tool("nvcc"), "release"),
        "C++": version(os.environ.get("CXX", "c++")),
        "CMake": version("cmake"),
        "Ninja": version("ninja"),
        "compute-sanitizer": cuda_tool("compute-sanitizer") or "missing",
    }
    return ", ".join(f"{name} {text}" for name, text in found.items())


def compile_jobs() -> int:
    """One compiler for each core, but at most one for each 3 GiB of memory."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(len(os.sched_getaffinity(0)), memory // (3 << 30)))
