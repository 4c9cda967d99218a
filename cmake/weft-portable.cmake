# weft_add_portable(<target> SOURCES <file>... [INSTRUCTION_SETS sse2 avx2 avx512 avx512_vnni])
#
# Builds the files once for each instruction set, by default the first three, with the target's other settings. A call of
# one of their functions goes to the best build that the processor can run. weft-isolate.cmake keeps the builds apart.

# A target that the target's generated headers belong to, so that files which are built outside it can wait for them.
function(_weft_headers_target target result)
  if(NOT TARGET ${target}_weft_headers)
    add_custom_target(${target}_weft_headers)
    add_dependencies(${target} ${target}_weft_headers)
  endif()
  set(${result} ${target}_weft_headers PARENT_SCOPE)
endfunction()

# Objects with the target's settings, but for the instruction set. Further arguments are the sources.
function(_weft_add_build name target set)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE weft::weft $<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},LINK_LIBRARIES>>)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS)
    set_property(TARGET ${name} PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
  endforeach()
  foreach(property CXX_STANDARD CXX_EXTENSIONS CXX_VISIBILITY_PRESET VISIBILITY_INLINES_HIDDEN)
    get_property(value TARGET ${target} PROPERTY ${property})
    if(NOT "${value}" STREQUAL "")
      set_property(TARGET ${name} PROPERTY ${property} ${value})
    endif()
  endforeach()
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON DISABLE_PRECOMPILE_HEADERS ON INTERPROCEDURAL_OPTIMIZATION OFF)

  _weft_flags_for(${set} flags)
  if(NOT set STREQUAL sse2)
    list(APPEND flags -mf16c -mbmi -mbmi2)
  endif()
  list(JOIN flags " " flags)
  # Each build has a run time of its own. As one SHELL: option, none of these is dropped as a repetition.
  target_compile_options(${name} PRIVATE "SHELL:-march=x86-64 ${flags} -UWEFT_SEPARATE_COMPILATION -fno-lto -fno-semantic-interposition"
                                         $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  _weft_headers_target(${target} headers)
  add_dependencies(${name} ${headers})
endfunction()

function(weft_add_portable target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;INSTRUCTION_SETS")
  if(NOT TARGET ${target} OR NOT given_SOURCES OR given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "weft_add_portable takes a target, SOURCES and some files, and perhaps INSTRUCTION_SETS")
  endif()
  if(NOT given_INSTRUCTION_SETS)
    set(given_INSTRUCTION_SETS sse2 avx2 avx512)
  endif()
  set(known sse2 avx2 avx512 avx512_vnni)
  foreach(set IN LISTS given_INSTRUCTION_SETS)
    if(NOT set IN_LIST known)
      message(FATAL_ERROR "weft_add_portable: an instruction set is sse2, avx2, avx512 or avx512_vnni, not ${set}")
    endif()
  endforeach()

  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" OR NOT CMAKE_EXECUTABLE_FORMAT STREQUAL ELF OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    message(STATUS "weft: this is not x86-64 with ELF, so ${given_SOURCES} is built once, with the flags of ${target}")
    target_sources(${target} PRIVATE ${given_SOURCES})
    return()
  endif()

  string(MD5 call "${target};${given_SOURCES}")
  string(SUBSTRING ${call} 0 8 call)
  string(MAKE_C_IDENTIFIER weft_${target}_${call} name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}$<CONFIG>")
  foreach(set IN LISTS known)
    if(set IN_LIST given_INSTRUCTION_SETS)
      _weft_add_build(${name}_${set} ${target} ${set} ${given_SOURCES})
      list(APPEND sets ${set})
      list(APPEND inputs ${name}_${set} $<TARGET_OBJECTS:${name}_${set}>)
      list(APPEND options "-DOBJECTS_${set}=$<JOIN:$<TARGET_OBJECTS:${name}_${set}>,|>")
      list(APPEND isolated "${folder}/${set}.o")
    endif()
  endforeach()
  list(JOIN sets | sets)
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/weft-isolate.cmake")
  add_custom_command(
    OUTPUT "${folder}/dispatch.cpp" ${isolated}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DFOLDER=${folder}" "-DSETS=${sets}" ${options} "-DLINKER=${CMAKE_LINKER}"
            "-DOBJCOPY=${CMAKE_OBJCOPY}" "-DOBJDUMP=${CMAKE_OBJDUMP}" -P "${script}"
    DEPENDS ${inputs} "${script}"
    COMMENT "Isolating the instruction sets of ${target}"
    VERBATIM)
  _weft_add_build(${name}_dispatch ${target} sse2 "${folder}/dispatch.cpp")
  add_dependencies(${target} ${name}_dispatch)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}_dispatch> ${isolated})
  set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
endfunction()
