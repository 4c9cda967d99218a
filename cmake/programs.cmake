# The settings of weft's own tests, examples and benchmarks.
include(CheckCXXCompilerFlag)
include(CheckLinkerFlag)

set(CMAKE_CXX_EXTENSIONS OFF)

add_library(weft_program INTERFACE)
target_link_libraries(weft_program INTERFACE weft::weft)
target_compile_options(weft_program INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic>)

# The library of weft::compiled repays its own build only over many programs.
if(WEFT_BUILD_TESTS)
  target_link_libraries(weft_program INTERFACE weft_run_time)
endif()

# GCC otherwise spends a tenth of its time collecting garbage. With this, its first collection comes at 1.2 GB.
set(weft_collect_late --param=ggc-min-heapsize=600000)
if(WEFT_BUILD_TESTS)
  target_compile_options(weft_program INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:${weft_collect_late}>)
endif()

function(weft_keep_header_only)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE -UWEFT_SEPARATE_COMPILATION)
  endforeach()
endfunction()

option(WEFT_WARNINGS_AS_ERRORS "Fail weft's own programs on a warning" OFF)
if(WEFT_WARNINGS_AS_ERRORS)
  target_compile_options(weft_program INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()

check_linker_flag(CXX -fuse-ld=lld WEFT_HAS_LLD)
if(WEFT_HAS_LLD AND WEFT_BUILD_TESTS)
  target_link_options(weft_program INTERFACE $<$<LINK_LANGUAGE:CXX>:-fuse-ld=lld>)
endif()

check_cxx_compiler_flag(-march=native WEFT_HAS_MARCH_NATIVE)
add_library(weft_native INTERFACE)
if(WEFT_NATIVE AND WEFT_HAS_MARCH_NATIVE)
  target_compile_options(weft_native INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>-march=native)
endif()

if(WEFT_GPU)
  enable_language(CUDA)
  if(NOT TARGET weft::cuda)
    message(FATAL_ERROR "WEFT_GPU needs the CUDA toolkit, 12.1 or later")
  endif()
  target_link_libraries(weft_program INTERFACE weft::cuda)
  target_compile_options(weft_program INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${OpenMP_CXX_FLAGS}>)
  if(WEFT_WARNINGS_AS_ERRORS)
    target_compile_options(weft_program INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
endif()

function(weft_choose_compiler)
  if(WEFT_GPU)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
  endif()
endfunction()

function(weft_add_program name)
  weft_choose_compiler(${ARGN})
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE weft_program weft_native)
endfunction()

# kit/steps.py builds and runs the tests that name their program in REQUIRED_FILES.
function(weft_add_program_test name program)
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES REQUIRED_FILES $<TARGET_FILE:${program}>)
endfunction()

# Sets `result` to whether some parts have all their libraries. If not, says that `what` is left out.
function(weft_has_parts result what)
  set(missing "")
  foreach(part IN LISTS ARGN)
    get_property(more TARGET weft::${part} PROPERTY WEFT_MISSING)
    list(APPEND missing ${more})
  endforeach()
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing ", " missing)
  set(${result} ON PARENT_SCOPE)
  if(missing)
    message(STATUS "weft: ${what} are left out, for lack of ${missing}")
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

weft_has_parts(weft_has_mpi "the programs of several ranks" mesh)
set(weft_mpirun ${PROJECT_SOURCE_DIR}/cmake/mpirun_here.sh)
# Open MPI leaks, from libraries that are gone by the time that a suppression could name them.
set(weft_mpi_environment ASAN_OPTIONS=detect_leaks=0)

# Further arguments are the program's.
function(weft_add_mpi_test name ranks program)
  add_test(NAME ${name} COMMAND ${weft_mpirun} ${ranks} $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS mpi ENVIRONMENT "${weft_mpi_environment}" TIMEOUT 900
                                          REQUIRED_FILES $<TARGET_FILE:${program}>
                                          SKIP_REGULAR_EXPRESSION "there is no (NVIDIA|GPU [0-9])")
endfunction()

option(WEFT_BUILD_SLOW "Build and run the slow programs. If off, they are built only by name" ON)

# Arguments: a program, then its tests.
function(weft_mark_slow program)
  if(NOT WEFT_BUILD_SLOW)
    set_target_properties(${program} PROPERTIES EXCLUDE_FROM_ALL ON)
    set_property(TEST ${ARGN} PROPERTY DISABLED ON)
  endif()
endfunction()
