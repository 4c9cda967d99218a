# Defines weft::compiled. Its library is built in the user's own project, with that compiler, and only if it is linked.
set(WEFT_INSTRUCTION_SETS sse2 avx2 avx512 CACHE STRING "On x86-64: those that programs which link weft::compiled use")
mark_as_advanced(WEFT_INSTRUCTION_SETS)

# On x86-64. The set `any` adds no instructions.
function(_weft_flags_for set result)
  set(sse2 -mno-sse3)
  set(avx2 -mavx2 -mfma -mno-avx512f)
  set(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma)
  set(avx512_vnni ${avx512} -mavx512vnni)
  set(any "")
  set(flags ${${set}})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Tuning for no one processor, GCC clears small structs with `rep stos`, which starts slowly.
    list(APPEND flags -mstringop-strategy=libcall)
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

function(_weft_add_piece name kind source set)
  add_library(${name} ${kind} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE weft::weft)
  target_compile_definitions(${name} PUBLIC WEFT_SEPARATE_COMPILATION)
  # Whatever the build type: a target that asks for optimization itself must not get slow products.
  target_compile_options(${name} PRIVATE -O2)
  if(on_x86_64)
    _weft_flags_for(${set} flags)
    target_compile_options(${name} PRIVATE ${flags})
  endif()
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# A target may have flags of its own, so the drivers are built for each common instruction set. The linker takes only
# those that a file names, and detail/cpu/drivers.hpp names only the file's own.
function(_weft_add_drivers folder)
  set(sets ${WEFT_INSTRUCTION_SETS})
  if(NOT on_x86_64)
    set(sets default)
  endif()
  foreach(set IN LISTS sets)
    _weft_add_piece(weft_drivers_${set} OBJECT ${folder}/drivers.cpp ${set})
    target_sources(weft_run_time PRIVATE $<TARGET_OBJECTS:weft_drivers_${set}>)
  endforeach()
endfunction()

# The folder holds the sources.
function(weft_add_compiled folder)
  if(TARGET weft::compiled OR NOT CMAKE_CXX_COMPILER_LOADED)
    return()
  endif()
  string(REGEX MATCH "x86_64|AMD64|amd64" on_x86_64 "${CMAKE_SYSTEM_PROCESSOR}")
  _weft_add_piece(weft_run_time STATIC ${folder}/run_time.cpp any)
  _weft_add_drivers(${folder})

  # Imported, so that a user's library can link it and still be exported.
  add_library(weft::compiled INTERFACE IMPORTED GLOBAL)
  target_link_libraries(weft::compiled INTERFACE weft::weft weft_run_time)
  # Each target builds the header with its own flags, so it always fits.
  target_precompile_headers(weft::compiled INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:<weft/weft.hpp$<ANGLE-R>>")
  # In a precompiled header, GCC forgets the pragmas that silence its own AVX-512 intrinsics.
  target_compile_options(weft::compiled INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-init-self>)
endfunction()
