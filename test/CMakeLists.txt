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

option(WEFT_TEST_WITH_NVCC "Build some tests with nvcc in place of the usual ones" OFF)
if(WEFT_TEST_WITH_NVCC)
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  foreach(source unit/ordering unit/layout unit/training unit/tensors deep/encoder)
    set_source_files_properties(${source}.cpp PROPERTIES LANGUAGE CUDA)
    weft_add_test(nvcc/${source} ${source}.cpp)
  endforeach()
  return()
endif()

# The slowest first, so that the build ends evenly.
weft_add_test(deep/encoder deep/encoder.cpp)
target_compile_options(deep_encoder PRIVATE -g)

foreach(name random_graphs structural_gradients elementwise_gradients elementwise layout ordering reductions tensors
             matmul random training planner huge)
  weft_add_test(unit/${name} unit/${name}.cpp)
endforeach()
weft_add_test(unit/steady_state unit/steady_state.cpp support/allocations.cpp)

add_library(link_wide STATIC link/wide.cpp)
target_link_libraries(link_wide PRIVATE weft_program weft_native)
add_executable(link_baseline link/baseline.cpp)
target_link_libraries(link_baseline PRIVATE weft_program test_main link_wide)
add_test(NAME link/two_files COMMAND link_baseline)
