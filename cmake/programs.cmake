# The settings of weft's own tests, examples and benchmarks.
include(CheckCXXCompilerFlag)

set(CMAKE_CXX_EXTENSIONS OFF)

add_library(weft_program INTERFACE)
target_link_libraries(weft_program INTERFACE weft::weft)
target_compile_options(weft_program INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic>)

option(WEFT_WARNINGS_AS_ERRORS "Fail weft's own programs on a warning" OFF)
if(WEFT_WARNINGS_AS_ERRORS)
  target_compile_options(weft_program INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()

check_cxx_compiler_flag(-march=native WEFT_HAS_MARCH_NATIVE)
add_library(weft_native INTERFACE)
if(WEFT_NATIVE AND WEFT_HAS_MARCH_NATIVE)
  target_compile_options(weft_native INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>-march=native)
endif()

function(weft_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE weft_program weft_native)
endfunction()
