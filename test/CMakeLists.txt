add_library(doctest_headers INTERFACE)
weft_use_headers(doctest_headers doctest doctest/doctest.h https://github.com/doctest/doctest.git v2.4.9)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC doctest_headers)
target_compile_features(test_main PUBLIC cxx_std_20)
target_include_directories(test_main PUBLIC .)

function(weft_add_test name)
  string(MAKE_C_IDENTIFIER ${name} target)
  weft_add_program(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE test_main)
  add_test(NAME ${name} COMMAND ${target})
endfunction()

# Most tests share a precompiled header. `quick` is for files with many small programs, which the optimizer would spend
# most of the build on.
set(quick_options -O0)
# In a precompiled header, GCC forgets the pragmas that silence its own AVX-512 intrinsics.
set(optimized_options "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
function(weft_add_shared_test kind name)
  if(NOT TARGET ${kind}_header)
    file(CONFIGURE OUTPUT ${kind}_header.cpp CONTENT "")
    add_library(${kind}_header STATIC ${CMAKE_CURRENT_BINARY_DIR}/${kind}_header.cpp)
    target_link_libraries(${kind}_header PRIVATE weft_program weft_native test_main)
    target_compile_options(${kind}_header PRIVATE ${${kind}_options})
    target_precompile_headers(${kind}_header PRIVATE <weft/weft.hpp> <doctest/doctest.h> <random>)
  endif()
  weft_add_test(${name} ${name}.cpp ${ARGN})
  string(MAKE_C_IDENTIFIER ${name} target)
  target_compile_options(${target} PRIVATE ${${kind}_options})
  target_precompile_headers(${target} REUSE_FROM ${kind}_header)
endfunction()

# For the tests that call a compiler themselves.
get_property(directories TARGET weft PROPERTY WEFT_HEADER_DIRECTORIES)
list(REMOVE_ITEM directories ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM directories PREPEND -I)
set(include_flags -I${PROJECT_SOURCE_DIR}/include ${directories})

option(WEFT_TEST_WITH_NVCC "Build some tests with nvcc in place of the usual ones" OFF)
if(WEFT_TEST_WITH_NVCC)
  enable_language(CUDA)
  target_compile_options(weft_program INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${OpenMP_CXX_FLAGS}>)
  foreach(source unit/ordering unit/layout unit/training unit/tensors unit/loops deep/shapes deep/encoder)
    set_source_files_properties(${source}.cpp PROPERTIES LANGUAGE CUDA)
    weft_add_test(nvcc/${source} ${source}.cpp)
  endforeach()
  add_subdirectory(rejected)
  return()
endif()

# The slowest first, so that the build ends evenly.
weft_add_test(deep/encoder deep/encoder.cpp)
target_compile_options(deep_encoder PRIVATE -g)

add_library(tensorflow_reader STATIC support/tensorflow.cpp)
target_link_libraries(tensorflow_reader PRIVATE weft_program test_main)
target_compile_definitions(tensorflow_reader PRIVATE "EXPECTED_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/tensorflow/expected\"")
foreach(name recurrent convolution network optimizers algebra elementwise layout indexing loops statistics)
  weft_add_shared_test(quick tensorflow/${name})
  target_link_libraries(tensorflow_${name} PRIVATE tensorflow_reader)
endforeach()

weft_add_shared_test(quick deep/shapes)
foreach(name semantics effects updates loops draws)
  weft_add_shared_test(quick unit/${name})
endforeach()

foreach(name random_graphs structural_gradients elementwise_gradients elementwise layout ordering reductions tensors
             matmul kernels random training planner half forks team huge)
  weft_add_shared_test(optimized unit/${name})
endforeach()
foreach(name steady_state slices)
  weft_add_shared_test(optimized unit/${name} support/allocations.cpp)
endforeach()

add_library(link_wide STATIC link/wide.cpp)
target_link_libraries(link_wide PRIVATE weft_program weft_native)
add_executable(link_baseline link/baseline.cpp)
target_link_libraries(link_baseline PRIVATE weft_program test_main link_wide)
add_test(NAME link/two_files COMMAND link_baseline)
weft_add_test(link/twins link/first_twin.cpp link/second_twin.cpp)

# Built only by name, as .ci/run does.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
add_library(each_header_alone OBJECT EXCLUDE_FROM_ALL)
target_link_libraries(each_header_alone PRIVATE weft_program)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(each_header_alone PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
target_compile_options(each_header_alone PRIVATE -O0)

add_subdirectory(rejected)

foreach(way install fetch bare)
  add_test(NAME package/${way}
           COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package/${way} -DGENERATOR=${CMAKE_GENERATOR}
                   -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${include_flags}"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/package/use.cmake)
endforeach()

foreach(check excerpts layers)
  add_test(NAME project/${check}
           COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/project/${check}.cmake)
endforeach()
