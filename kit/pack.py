"""Writes a kit: a folder with weft's sources and the headers that they need, which checks weft on a GPU offline."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ["CMakeLists.txt", "CMakePresets.json", "LICENSE", "docs/cuda.md"]
SOURCES += ["bench", "cmake", "examples", "include", "kit", "src", "test"]
MOST_BYTES = 48 << 20
MANIFEST = "weft-kit.sha256"  # as sha256sum writes it
INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"]+)[>"]', re.MULTILINE)
DEPENDENCY = re.compile(r"boost/(mp11|hana|preprocessor|version)\b|xsimd/|doctest/")
LAUNCHER = b"""#!/bin/sh
# Checks weft on this machine's GPU. See --help, or source/docs/cuda.md.
exec "${PYTHON:-python3}" "$(dirname -- "$0")/source/kit/steps.py" "$@"
"""

Files = dict[str, bytes]  # by their paths in the kit


class PackError(Exception):
    pass


def own_files() -> Files:
    files = {}
    for source in (ROOT / name for name in SOURCES):
        for path in source.rglob("*") if source.is_dir() else [source]:
            name = path.relative_to(ROOT)
            if path.is_file() and not {"build", "__pycache__"} & set(name.parts):
                files[f"source/{name}"] = path.read_bytes()
    return files


def header_folders(scratch: Path) -> list[Path]:
    command = ["cmake", "-S", str(ROOT / "kit"), "-B", str(scratch), "-G", "Ninja"]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != 0:
        raise PackError("CMake could neither find nor fetch Boost, xsimd and doctest")
    return [Path(line) for line in (scratch / "directories.txt").read_text().splitlines()]


def included_headers(sources: Files, folders: list[Path]) -> dict[str, Path]:
    """Follows every #include, whatever its condition, since the other machine's compiler may take another branch."""

    def includes(text: bytes) -> Iterator[str]:
        return (name.decode() for name in INCLUDE.findall(text))

    found: dict[str, Path] = {}
    wanted = [name for text in sources.values() for name in includes(text)]
    while wanted:
        name = wanted.pop()
        if name in found or not DEPENDENCY.match(name):
            continue
        if path := next((folder / name for folder in folders if (folder / name).is_file()), None):
            found[name] = path
            for other in includes(path.read_bytes()):
                wanted += [other, os.path.normpath(Path(name).parent / other)]
    return found


def licence(library: str, headers: dict[str, Path]) -> bytes:
    """Of a fetched repository, or of an installed package."""
    name, path = next((name, path) for name, path in headers.items() if name.startswith(f"{library}/"))
    folder = path.parents[name.count("/")]
    patterns = ["LICENSE*", "../LICENSE*", f"../share/doc/*{library}*/copyright", f"../share/*/*{library}*/LICENSE*"]
    if texts := [text for pattern in patterns for text in sorted(folder.glob(pattern))]:
        return texts[0].read_bytes()
    raise PackError(f"the licence of {library} must go with its headers, and there is none near {folder}")


def contents() -> Files:
    files = own_files()
    with tempfile.TemporaryDirectory() as scratch:
        headers = included_headers(files, header_folders(Path(scratch)))
        files |= {f"source/third_party/include/{name}": path.read_bytes() for name, path in headers.items()}
        files |= {f"source/third_party/LICENSE.{name}": licence(name, headers) for name in ("xsimd", "doctest")}
    files["source/third_party/LICENSE.boost"] = files["source/LICENSE"]  # weft has Boost's own
    return files | {"run": LAUNCHER}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def earlier_files(folder: Path) -> dict[str, str]:
    """The digest of each file that was packed there before."""
    if (folder / MANIFEST).is_file():
        entries = (line.partition("  ") for line in (folder / MANIFEST).read_text().splitlines())
        return {name: checksum for checksum, _, name in entries if (folder / name).resolve().is_relative_to(folder)}
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PackError(f"{folder} is neither an empty folder nor a kit; name a new one")
    return {}


def write(files: Files, folder: Path) -> None:
    """Replaces or removes only what was packed before and is unchanged. An equal file keeps its time, and its build."""
    earlier = earlier_files(folder)
    present = {name: digest((folder / name).read_bytes()) for name in {*files, *earlier} if (folder / name).exists()}
    wanted = {name: digest(content) for name, content in files.items()}
    if changed := sorted(name for name in present if present[name] not in (earlier.get(name), wanted.get(name))):
        raise PackError(f"packing would lose your changes to {', '.join(changed)} in {folder}; move or remove them")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST).touch()  # if this is interrupted, the folder is still a kit
    for name in present.keys() - wanted.keys():
        (folder / name).unlink()
    for name, content in files.items():
        if present.get(name) != wanted[name]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        if content.startswith(b"#!"):
            (folder / name).chmod(0o755)
    (folder / MANIFEST).write_text("".join(f"{wanted[name]}  {name}\n" for name in sorted(wanted)))


def pack(folder: Path) -> None:
    if any(folder.is_relative_to(ROOT / source) for source in SOURCES):
        raise PackError(f"{folder} is among the sources that are packed; name a folder outside them")
    files = contents()
    size = sum(map(len, files.values()))
    if size > MOST_BYTES:
        raise PackError(f"the kit would take {size / 2**20:.1f} MiB, and may take {MOST_BYTES >> 20}")
    write(files, folder)
    print(f"Packed {len(files)} files, {size / 2**20:.1f} MiB, in {folder}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run gpu --pack", description=__doc__)
    parser.add_argument("folder", help="new, empty, or an earlier kit")
    if not (folder := parser.parse_args().folder):
        parser.error("the folder's name is empty")
    try:
        pack(Path(folder).resolve())
    except (PackError, OSError) as error:
        sys.exit(f"Could not pack: {error}")


if __name__ == "__main__":
    main()
