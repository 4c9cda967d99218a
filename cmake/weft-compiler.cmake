# With AVX-512, GCC 12.2 copies a constant such as {1.0, 1.0, 0.0, 0.0} as {1.0, 1.0, 1.0, 1.0}, in any code. It does not
# if it copies 16 bytes at a time. Vector code is not affected.
function(weft_avoid_compiler_faults target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\."
     AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    foreach(flag -mmove-max=128 -mstore-max=128)
      target_compile_options(${target} INTERFACE "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CXX>:${flag}>>"
                                                 "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${flag}>>")
    endforeach()
  endif()
endfunction()
