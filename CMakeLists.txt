cmake_minimum_required(VERSION 3.22)

file(STRINGS include/weft/version.hpp version REGEX "^#define WEFT_VERSION_")
list(TRANSFORM version REPLACE "^#define [A-Z_]+ ([0-9]+).*" "\\1")
list(JOIN version . version)
project(weft VERSION ${version} DESCRIPTION "A tensor language whose graphs are types" LANGUAGES CXX)

option(WEFT_OPENMP "Use threads if OpenMP is found" ON)
option(WEFT_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_TESTS "Build the tests" OFF)
option(WEFT_BUILD_EXAMPLES "Build the examples" OFF)
option(WEFT_BUILD_PRETRAINED "Add targets for BERT and GPT-2, to build by name" OFF)
option(WEFT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(WEFT_NATIVE "Build tests, examples and benchmarks for this machine's processor" ON)
option(WEFT_GPU "Build tests, examples and benchmarks with nvcc, for a GPU" OFF)
option(WEFT_LINT "Run clang-tidy's checks while Clang compiles, for weft's developers" OFF)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_library(weft INTERFACE)
add_library(weft::weft ALIAS weft)
target_compile_features(weft INTERFACE cxx_std_20)
target_include_directories(weft INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The compiler plans each program, and a large one exceeds its default limits.
set(gcc_limits -fconstexpr-ops-limit=4000000000 -fconstexpr-loop-limit=100000000 -fconstexpr-depth=4096)
set(clang_limits -fconstexpr-steps=2000000000 -fconstexpr-depth=4096)
set(nvcc_limits -Xcudafe=--max_cost_constexpr_call=2000000000)
# Before 3.25.2, CMake does not know that nvcc has C++20.
list(APPEND nvcc_limits "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:CUDA_STANDARD>>>:-std=c++20>")
list(TRANSFORM gcc_limits PREPEND -Xcompiler= OUTPUT_VARIABLE nvcc_host_limits)
target_compile_options(
  weft INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:${gcc_limits}>"
                 "$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:${clang_limits}>"
                 "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${nvcc_limits};${nvcc_host_limits}>")
include(cmake/weft-compiler.cmake)
weft_avoid_compiler_faults(weft)

weft_use_core_headers(weft)

# A plug-in calls its own inline functions, even if its host loads it with RTLD_GLOBAL after one with another build of weft.
target_link_options(weft INTERFACE
                    "$<$<AND:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>,$<PLATFORM_ID:Linux,Android,FreeBSD>>:LINKER:-Bsymbolic-functions>")

if(WEFT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(weft INTERFACE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>)
  endif()
endif()

if(WEFT_LINT)
  include(cmake/lint.cmake)
endif()

include(cmake/weft-compiled.cmake)
weft_add_compiled(${PROJECT_SOURCE_DIR}/src)
include(cmake/weft-portable.cmake)
include(cmake/weft-cuda.cmake)
include(cmake/weft-parts.cmake)
set_property(GLOBAL PROPERTY WEFT_IMPORTER ${PROJECT_SOURCE_DIR}/importer)
include(cmake/weft-import.cmake)

if(WEFT_INSTALL)
  include(cmake/install.cmake)
endif()

if(WEFT_BUILD_TESTS OR WEFT_BUILD_EXAMPLES OR WEFT_BUILD_PRETRAINED OR WEFT_BUILD_BENCHMARKS)
  include(cmake/programs.cmake)
endif()
if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WEFT_BUILD_PRETRAINED)
  add_subdirectory(examples/pretrained EXCLUDE_FROM_ALL)
  add_subdirectory(examples/chat EXCLUDE_FROM_ALL)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
