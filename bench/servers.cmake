# The programs that on_gpu.py times: one for each workload and element type, so that one's failure spares the others.
set(WEFT_BENCH_TYPES float bfloat16 CACHE STRING "The element types to build the GPU's workloads for")

weft_read_workloads(filling listed)
weft_choose_workloads()
list(REVERSE workloads)  # the whole models take the longest to compile
foreach(name IN LISTS workloads)
  foreach(type IN LISTS WEFT_BENCH_TYPES)
    # weft keeps Adam's state in float32 whatever the weights' type, so it would move other bytes than its peers.
    if(${name}_model STREQUAL "adam_update" AND type STREQUAL "bfloat16")
      continue()
    endif()
    weft_add_program(${name}_${type} one_workload.cpp)
    target_compile_options(${name}_${type} PRIVATE -include ${${name}_header})
    target_compile_definitions(${name}_${type} PRIVATE $<$<STREQUAL:${type},bfloat16>:WORKLOAD_IN_BFLOAT16>)
    target_link_libraries(${name}_${type} PRIVATE bench_server)
  endforeach()
endforeach()
