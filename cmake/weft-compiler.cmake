# Flags that keep a compiler from making wrong code.
function(_weft_flags_against_faults result)
  set(flags "")
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    # With AVX-512, GCC 12.2 copies a constant such as {1.0, 1.0, 0.0, 0.0} as {1.0, 1.0, 1.0, 1.0}, in any code. It does
    # not if it copies 16 bytes at a time. Vector code is not affected.
    if(CMAKE_CXX_COMPILER_VERSION MATCHES "^12(\\.|$)")
      list(APPEND flags -mmove-max=128 -mstore-max=128)
    endif()
    # On Windows, GCC keeps AVX registers on a stack that it aligns to 16 bytes only. A large graph also has more sections
    # than a plain object can.
    if(MINGW)
      list(APPEND flags -Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
    endif()
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

function(weft_avoid_compiler_faults target)
  _weft_flags_against_faults(flags)
  foreach(flag IN LISTS flags)
    string(REPLACE "," "$<COMMA>" flag ${flag})
    target_compile_options(${target} INTERFACE "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CXX>:${flag}>>"
                                               "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${flag}>>")
  endforeach()
endfunction()
