# Looks at the code that nvcc makes, which needs no GPU.
set(compile ${CMAKE_CUDA_COMPILER} -std=c++20 -Xcudafe=--max_cost_constexpr_call=2000000000 ${include_flags} -x cu -ptx -arch=sm_80)
get_filename_component(tools ${CMAKE_CUDA_COMPILER} DIRECTORY)

# `chain_bits` is the size of the elements that a chain of operations stores, or 0 for a file of many kernels.
function(weft_inspect_code name chain_bits)
  add_test(NAME code/${name}
           COMMAND ${CMAKE_COMMAND} "-DCOMPILE=${compile};${ARGN}" -DTOOLS=${tools} -DCHAIN_BITS=${chain_bits}
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR}/code/${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/cuda/inspect.cmake)
endfunction()

foreach(chain gelu softmax layer_norm adam gelu_bfloat16 softmax_float16)
  set(bits 32)
  if(chain MATCHES float16)
    set(bits 16)
  endif()
  weft_inspect_code(one_kernel/${chain} ${bits} -DCHAIN=${chain} ${CMAKE_CURRENT_SOURCE_DIR}/cuda/one_kernel.cpp)
endforeach()

include(${PROJECT_SOURCE_DIR}/bench/workloads.cmake)
weft_read_workloads(listed)

# A few workloads share each compilation, and so the library's parse and their common kernels.
while(workloads)
  list(SUBLIST workloads 0 4 batch)
  list(REMOVE_ITEM workloads ${batch})
  set(text "")
  foreach(name IN LISTS batch)
    string(APPEND text "#include \"${${name}_header}\"\n#include \"${PROJECT_SOURCE_DIR}/bench/one_workload.cpp\"\n"
                       "#undef WORKLOAD_NAME\n#undef WORKLOAD_MODEL\n#undef WORKLOAD_BATCH\n")
  endforeach()
  list(JOIN batch + names)
  file(CONFIGURE OUTPUT code/${names}.cpp CONTENT "${text}")
  weft_inspect_code(no_spills/${names} 0 ${CMAKE_CURRENT_BINARY_DIR}/code/${names}.cpp)
  set_tests_properties(code/no_spills/${names} PROPERTIES COST 100)  # long, so ctest starts it early
endwhile()

if(WEFT_CUDNN AND WEFT_CUDNN_INCLUDE_DIR AND WEFT_CUDNN_LIBRARY)
  weft_add_test(nvcc/dnn_plans test_main cuda/dnn_plans.cpp)
endif()
