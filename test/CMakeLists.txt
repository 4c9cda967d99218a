add_library(doctest_headers INTERFACE)
weft_use_doctest(doctest_headers)

add_library(test_support STATIC support/recorded_case.cpp)
target_link_libraries(test_support PUBLIC doctest_headers weft_program)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PRIVATE "EXPECTED_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/tensorflow/expected\"")

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC test_support)
target_compile_options(test_main PRIVATE -O0)

function(weft_add_test name library)
  string(MAKE_C_IDENTIFIER ${name} target)
  weft_add_program(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE ${library})
  weft_add_program_test(${name} ${target})
endfunction()

# Tests of one kind share a precompiled header. The kind's property MORE_HEADERS adds to it.
function(weft_share_header target kind)
  if(NOT TARGET ${kind}_header)
    file(CONFIGURE OUTPUT ${kind}_header.cpp CONTENT "")
    add_library(${kind}_header STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${kind}_header.cpp)
    target_link_libraries(${kind}_header PRIVATE weft_program weft_native ${kind})
    get_property(more TARGET ${kind} PROPERTY MORE_HEADERS)
    target_precompile_headers(${kind}_header PRIVATE <weft/weft.hpp> <doctest/doctest.h> <random> ${more})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${kind}_header)
endfunction()

function(weft_add_shared_test name kind)
  weft_add_test(${name} ${kind} ${ARGN})
  string(MAKE_C_IDENTIFIER ${name} target)
  weft_share_header(${target} ${kind})
endfunction()

# For files with many small programs, which the optimizer would spend most of the build on.
add_library(quick INTERFACE)
target_link_libraries(quick INTERFACE test_main)
target_compile_options(quick INTERFACE -O0)

# In a precompiled header, GCC forgets the pragmas that silence its own AVX-512 intrinsics.
add_library(tuned INTERFACE)
target_link_libraries(tuned INTERFACE test_main)
target_compile_options(tuned INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-init-self>)
# Their small shapes are there to test the kernels that large ones use. unit/straight_line names its targets itself.
target_compile_definitions(tuned INTERFACE WEFT_STRAIGHT_LINE=0)

add_library(with_files INTERFACE)
target_link_libraries(with_files INTERFACE weft::io)
if(NOT WEFT_GPU)
  target_link_libraries(with_files INTERFACE weft::data weft::summary weft::tokenizers weft::dlpack)
endif()
target_compile_definitions(with_files INTERFACE "FILES_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/files\"")

# For the tests that call a compiler themselves.
get_property(directories TARGET weft PROPERTY WEFT_HEADER_DIRECTORIES)
list(REMOVE_ITEM directories ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM directories PREPEND -I)
set(include_flags -I${PROJECT_SOURCE_DIR}/include ${directories})

option(WEFT_TEST_WITH_NVCC "With WEFT_GPU: test the compiler's output, and build only some tests for a GPU" OFF)
option(WEFT_SIMULATE_ALL "Run all tests of the CUDA back end in the simulator, and not only three" OFF)
set(tensorflow_tests recurrent convolution network optimizers algebra elementwise layout indexing loops statistics)

if(WEFT_TEST_WITH_NVCC)
  foreach(name deep/encoder deep/shapes unit/ordering unit/tensors unit/loops)
    weft_add_test(nvcc/${name} test_main ${name}.cpp)
  endforeach()
  weft_add_program(nvcc_parts ${PROJECT_SOURCE_DIR}/examples/files.cpp)
  target_link_libraries(nvcc_parts PRIVATE weft::io weft::data weft::summary)
  add_test(NAME nvcc/parts COMMAND nvcc_parts ${CMAKE_CURRENT_BINARY_DIR}/files)
  if(weft_has_mpi)
    weft_add_program(nvcc_mesh ${PROJECT_SOURCE_DIR}/examples/mesh.cpp)
    target_link_libraries(nvcc_mesh PRIVATE weft::mesh)
    weft_add_mpi_test(gpu/mesh 4 nvcc_mesh)
    add_test(NAME nvcc/links_nccl COMMAND ${CMAKE_NM} --dynamic --undefined-only $<TARGET_FILE:nvcc_mesh>)
    set_tests_properties(nvcc/links_nccl PROPERTIES PASS_REGULAR_EXPRESSION "ncclAllGather.*ncclAllReduce.*ncclSend")
    if(NOT TARGET weft::detail::nccl)
      set_tests_properties(nvcc/links_nccl PROPERTIES DISABLED ON)
    endif()
  endif()
  add_subdirectory(rejected)
  include(cuda/code.cmake)
endif()
if(WEFT_GPU)
  include(cuda/tests.cmake)
  if(NOT WEFT_TEST_WITH_NVCC)
    include(mesh/tests.cmake)
  endif()
  return()
endif()

# The slowest first, so that the build ends evenly.
weft_add_test(deep/encoder test_main deep/encoder.cpp)
target_compile_options(deep_encoder PRIVATE -g)
weft_keep_header_only(deep_encoder)

include(mesh/tests.cmake)

set(optimized_tests tensorflow/convolution tensorflow/elementwise unit/ordering)
list(TRANSFORM tensorflow_tests PREPEND tensorflow/ OUTPUT_VARIABLE names)
foreach(name IN LISTS names ITEMS deep/shapes unit/structural_gradients unit/elementwise_gradients unit/semantics unit/metrics
                                  unit/effects unit/updates unit/loops unit/draws unit/ordering unit/planner unit/padding
                                  unit/routines unit/attention unit/recompute unit/resize)
  if(name IN_LIST optimized_tests)
    weft_add_shared_test(${name} tuned ${name}.cpp)
  else()
    weft_add_shared_test(${name} quick ${name}.cpp)
  endif()
endforeach()

foreach(name random_graphs elementwise layout reductions tensors matmul kernels winograd random training half forks
             thread_pool huge narrow_weights)
  weft_add_shared_test(unit/${name} tuned unit/${name}.cpp)
endforeach()
weft_add_shared_test(unit/extents quick unit/extents.cpp support/allocations.cpp)
foreach(name real_time static_session)
  weft_add_shared_test(unit/${name} quick unit/${name}.cpp support/allocations.cpp support/system_calls.cpp)
endforeach()
foreach(name straight_line steady_state slices tiled_repeat)
  weft_add_shared_test(unit/${name} tuned unit/${name}.cpp support/allocations.cpp)
endforeach()

foreach(name deep/encoder deep/shapes unit/huge unit/steady_state)
  string(MAKE_C_IDENTIFIER ${name} target)
  weft_mark_slow(${target} ${name})
endforeach()

include(files/tests.cmake)
if(WEFT_BUILD_EXAMPLES)
  include(systems/tests.cmake)
endif()
include(cuda/tests.cmake)
include(link/tests.cmake)

# Built only by name, as .ci/run does.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
if(NOT weft_has_mpi)
  list(FILTER headers EXCLUDE REGEX mesh)
endif()
set(cuda_headers ${headers})
list(FILTER cuda_headers INCLUDE REGEX "cuda|device_tensor|nccl")
list(REMOVE_ITEM headers ${cuda_headers})

# A header that another includes before anything else is compiled alone there, and needs no file.
function(weft_write_includers result)
  set(headers ${ARGN})
  foreach(header IN LISTS ARGN)
    file(STRINGS ${PROJECT_SOURCE_DIR}/include/${header} directive REGEX "^#(include|if|define)" LIMIT_COUNT 1)
    if(directive MATCHES "^#include <(.*)>")
      list(REMOVE_ITEM headers ${CMAKE_MATCH_1})
    endif()
  endforeach()
  foreach(header IN LISTS headers)
    file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <${header}>\n")
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

weft_write_includers(core_sources ${headers})
weft_write_includers(cuda_sources ${cuda_headers})
add_library(each_header_alone OBJECT EXCLUDE_FROM_ALL ${core_sources})
target_link_libraries(each_header_alone PRIVATE files $<TARGET_NAME_IF_EXISTS:ranks>)
weft_keep_header_only(each_header_alone)
if(TARGET simulated)
  add_library(each_cuda_header_alone OBJECT EXCLUDE_FROM_ALL ${cuda_sources})
  target_link_libraries(each_cuda_header_alone PRIVATE simulated $<TARGET_NAME_IF_EXISTS:ranks>)
  weft_keep_header_only(each_cuda_header_alone)
  add_dependencies(each_header_alone each_cuda_header_alone)

  # Never built. It tells lint.py the flags of the files that are compiled elsewhere.
  add_library(compiled_elsewhere OBJECT EXCLUDE_FROM_ALL cuda/dnn_plans.cpp cuda/one_kernel.cpp cuda/smoke.cpp fuzz/target.cpp
              package/parts.cpp package/ranks.cpp package/separate.cpp package/user.cpp ship/bare_kernels.cpp support/gpu_main.cpp
              ../examples/embedded/board.cpp ../examples/embedded/train.cpp ../examples/portable/main.cpp
              ../examples/portable/model.cpp ../examples/transfer/main.cpp ../importer/weft_import/check/main.cpp)
  target_include_directories(compiled_elsewhere PRIVATE ../examples/transfer/imported)
  target_link_libraries(compiled_elsewhere PRIVATE simulated $<TARGET_NAME_IF_EXISTS:ranks>)
  target_compile_definitions(compiled_elsewhere PRIVATE CHAIN=gelu)
endif()

add_subdirectory(rejected)

foreach(way install fetch bare)
  add_test(NAME package/${way}
           COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package/${way} -DGENERATOR=${CMAKE_GENERATOR}
                   -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${include_flags}" -DNM=${CMAKE_NM}
                   -DNATIVE=$<$<BOOL:${WEFT_HAS_MARCH_NATIVE}>:-march=native>
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/package/use.cmake)
  set_tests_properties(package/${way} PROPERTIES COST 100)  # long, so ctest starts it early
endforeach()

foreach(check excerpts layers)
  add_test(NAME project/${check}
           COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/project/${check}.cmake)
endforeach()

find_package(Python3 3.10 QUIET)
if(Python3_FOUND)
  add_test(NAME project/kit COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/project/kit_test.py)
  add_test(NAME project/chat COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/project/chat_test.py)
endif()

# The simulator's headers stand for CUDA's.
if(Python3_FOUND AND weft_has_mpi)
  weft_include_flags(directories weft::io weft::data weft::summary weft::tokenizers weft::dlpack weft::mesh)
  add_test(NAME project/manual_names
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/project/manual_names.py ${CMAKE_CXX_COMPILER} -std=c++20
                   ${include_flags} ${directories} -I${CMAKE_CURRENT_SOURCE_DIR}/simulator/include -DWEFT_DETAIL_HAS_CUDA)
else()
  add_test(NAME project/manual_names COMMAND ${CMAKE_COMMAND} -E echo "skipped: it needs Python and MPI")
  set_tests_properties(project/manual_names PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
