"""weft's Conan recipe: conan create packaging/conan"""

import os
import re

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy, load, rmdir


class Weft(ConanFile):  # type: ignore[misc]
    name = "weft"
    description = "A tensor language whose graphs are types"
    license = "BSL-1.0"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    default_options = {"boost/*:header_only": True}  # noqa: RUF012

    @property
    def _root(self) -> str:
        return os.path.join(self.recipe_folder, "..", "..")

    def set_version(self) -> None:
        header = load(self, os.path.join(self._root, "include", "weft", "version.hpp"))
        self.version = ".".join(re.findall(r"#define WEFT_VERSION_\w+ (\d+)", header))

    def export_sources(self) -> None:
        for pattern in ("CMakeLists.txt", "LICENSE", "cmake/*", "include/*", "src/*", "importer/*"):
            copy(self, pattern, self._root, self.export_sources_folder, excludes=("build/*", "*__pycache__*"))

    def requirements(self) -> None:
        self.requires("boost/[>=1.81 <2]")
        self.requires("xsimd/[>=8.1]")

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        CMakeToolchain(self).generate()

    def build(self) -> None:
        CMake(self).configure()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, os.path.join(self.package_folder, "licenses"))
        rmdir(self, os.path.join(self.package_folder, "share", "pkgconfig"))  # it has one compiler's flags

    def package_id(self) -> None:
        self.info.clear()

    def package_info(self) -> None:
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        # weft's own CMake package has the opt-in targets and the functions, which a generated one would lack.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = [os.path.join("share", "cmake", "weft")]
