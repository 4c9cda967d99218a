# Looks at the code that nvcc makes, which needs no GPU.
set(compile ${CMAKE_CUDA_COMPILER} -std=c++20 -Xcudafe=--max_cost_constexpr_call=2000000000 ${include_flags} -x cu -ptx -arch=sm_80)
get_filename_component(tools ${CMAKE_CUDA_COMPILER} DIRECTORY)

function(weft_inspect_code name is_one_kernel)
  add_test(NAME code/${name}
           COMMAND ${CMAKE_COMMAND} "-DCOMPILE=${compile};${ARGN}" -DPTXAS=${tools}/ptxas -DONE_KERNEL=${is_one_kernel}
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR}/code/${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/cuda/inspect.cmake)
endfunction()

foreach(chain gelu softmax layer_norm adam)
  weft_inspect_code(one_kernel/${chain} ON -DCHAIN=${chain} ${CMAKE_CURRENT_SOURCE_DIR}/cuda/one_kernel.cpp)
endforeach()

include(${PROJECT_SOURCE_DIR}/bench/workloads.cmake)
weft_read_workloads(listed)
foreach(name IN LISTS workloads)
  weft_inspect_code(no_spills/${name} OFF -include ${${name}_header} ${PROJECT_SOURCE_DIR}/bench/one_workload.cpp)
endforeach()
