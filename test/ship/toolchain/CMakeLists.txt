# The core's quick tests as a project that needs nothing but the core, for compilers that have no other libraries.
cmake_minimum_required(VERSION 3.22)
project(toolchain LANGUAGES CXX)
enable_testing()

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)
add_subdirectory(${root} weft)

set(support main.cpp recorded_case.cpp allocations.cpp system_calls.cpp)
list(TRANSFORM support PREPEND ${root}/test/support/)
add_library(support STATIC ${support})
target_include_directories(support PUBLIC ${root}/test)
target_compile_definitions(support PRIVATE "EXPECTED_FOLDER=\"${root}/test/tensorflow/expected\"")
target_link_libraries(support PUBLIC weft::weft)
target_compile_options(support PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)  # doctest's __COUNTER__

# Further arguments are flags.
function(add_program name source library)
  add_executable(${name} ${root}/${source})
  target_link_libraries(${name} PRIVATE ${library})
  target_compile_options(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# Those that take long to build or to run are left out.
file(GLOB sources RELATIVE ${root} ${root}/test/unit/*.cpp ${root}/test/tensorflow/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(huge|slices|steady_state|straight_line|tiled_repeat)\\.")
foreach(source IN LISTS sources)
  string(MAKE_C_IDENTIFIER ${source} name)
  add_program(${name} ${source} "support;weft_run_time")
endforeach()

# Header-only and optimized.
add_program(tutorial examples/tutorial.cpp weft::weft -O2)
add_program(embedded examples/embedded.cpp weft::weft -O2 -fno-exceptions -fno-rtti)
add_program(native_kernels test/unit/kernels.cpp support -O2 -march=native -DWEFT_STRAIGHT_LINE=0)

add_executable(portable ${root}/examples/portable/main.cpp)
target_link_libraries(portable PRIVATE weft::weft)
target_compile_options(portable PRIVATE -O2)
weft_add_portable(portable SOURCES ${root}/examples/portable/model.cpp)
add_test(NAME portable COMMAND portable)
