# Sourced by ./run and .ci/run. Where there is no apt, nothing is installed and CMake fetches the headers.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# An argument is a package, or several that would do: "best|fallback".
install_packages() {
  command -v apt-get >/dev/null || return 0
  local wanted name missing=() chosen=()
  for wanted in "$@"; do
    for name in ${wanted//|/ }; do is_installed "$name" && continue 2; done
    missing+=("$wanted")
  done
  ((${#missing[@]})) || return 0
  echo "Missing packages: ${missing[*]}. Updating apt's lists."
  as_root apt-get update -qq
  for wanted in "${missing[@]}"; do
    for name in ${wanted//|/ }; do
      if [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]]; then chosen+=("$name") && continue 2; fi
    done
    echo "apt has no $wanted; going on without it."
  done
  ((${#chosen[@]})) || return 0
  echo "Installing ${chosen[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${chosen[@]}" >/dev/null
}

# For weft::io, weft::data, weft::summary, weft::tokenizers and weft::dlpack.
part_packages=(zlib1g-dev libzip-dev nlohmann-json3-dev libprotozero-dev libkissfft-dev libjpeg-dev libpng-dev
  libgif-dev libwebp-dev libonig-dev libutf8proc-dev libdlpack-dev)

# For weft::mesh, beside those.
mesh_packages=(libopenmpi-dev openmpi-bin)

# For examples/embedded/on_board.sh.
cortex_m_packages=(gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi qemu-system-arm)

install_core_packages() {
  local boost=()
  # Boost's development packages conflict with each other, so one that is there is kept.
  [[ -e /usr/include/boost/mp11.hpp ]] || boost=("libboost1.81-dev|libboost-dev")
  install_packages g++ cmake ninja-build git ca-certificates libxsimd-dev "${boost[@]}" "$@"
  if [[ -z ${CXX:-} ]] && command -v apt-get >/dev/null && (($(g++ -dumpversion | cut -d. -f1) < 12)); then
    install_packages g++-12
    export CXX=g++-12
  fi
}

# For the tests' CUDA simulator. It must be of the same Boost as the headers.
install_boost_context() {
  local version
  version=$(sed -nE 's/^#define BOOST_LIB_VERSION "([0-9]+)_([0-9]+).*/\1.\2/p' /usr/include/boost/version.hpp 2>/dev/null) || return 0
  install_packages "libboost-context$version-dev"
}

# Arguments: a new folder, and some libraries in /usr/include. A cross compiler must see those, but not the C library beside them.
link_headers() {
  mkdir -p "$1"
  for library in "${@:2}"; do ln -sfn "/usr/include/$library" "$1/$library"; done
}

# One compiler for each core, but at most one for each 2 GiB of memory.
compile_jobs() {
  local cores memory
  cores=$(getconf _NPROCESSORS_ONLN)
  memory=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) >> 31))
  echo $((memory < 1 ? 1 : memory < cores ? memory : cores))
}

# They spare the compilers many of their page faults.
use_huge_pages() { export GLIBC_TUNABLES=glibc.malloc.hugetlb=1; }
