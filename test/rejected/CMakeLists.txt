set(flags -std=c++20 -w ${include_flags})

if(WEFT_TEST_WITH_NVCC)
  set(command ${CMAKE_CUDA_COMPILER} ${flags} -Xcudafe=--error_limit=10000 -x cu -cuda -o /dev/null)
  add_test(NAME rejected/all
           COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${command}" -DCASES=${CMAKE_CURRENT_SOURCE_DIR}/cases.cpp
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusals.cmake)
  return()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND flags ${weft_collect_late})
endif()

add_library(accepted OBJECT cases.cpp parts.cpp programs.cpp caller.cpp)
target_link_libraries(accepted PRIVATE weft_program weft::data weft::io)

# Parsing the library would be most of each case's time. Both compilers look for this file beside a forced include.
macro(weft_precompile name)
  set(header ${CMAKE_CURRENT_BINARY_DIR}/${name}.hpp)
  file(CONFIGURE OUTPUT ${header} CONTENT "#include <weft/${name}.hpp>\n")
  add_test(NAME rejected/precompile_${name}
           COMMAND ${CMAKE_CXX_COMPILER} ${flags} ${ARGN} -x c++-header ${header} -o ${header}.gch)
  set_tests_properties(rejected/precompile_${name} PROPERTIES FIXTURES_SETUP ${header})
endmacro()

function(weft_include_flags result)
  foreach(target IN LISTS ARGN)
    get_property(directories TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
    list(APPEND all ${directories})
  endforeach()
  list(FILTER all EXCLUDE REGEX "COMPILE_LANGUAGE")
  list(REMOVE_ITEM all ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM all PREPEND -I)
  set(${result} ${all} PARENT_SCOPE)
endfunction()

function(weft_expect_refusals file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  set(file ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set(command ${CMAKE_CXX_COMPILER} ${flags} ${ARGN} -fsyntax-only ${file})
  if(header)
    list(APPEND command -include ${header})
  endif()
  file(STRINGS ${file} cases REGEX "^#(el)?if defined")
  list(FILTER cases EXCLUDE REGEX with_nvcc)
  foreach(case IN LISTS cases)
    string(REGEX MATCH "defined\\(case_([a-z_]+)\\) +// (.*)" unused "${case}")
    set(name ${CMAKE_MATCH_1})
    string(REPLACE " | " ";" phrases "${CMAKE_MATCH_2}")
    add_test(NAME rejected/${name}
             COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${command};-Dcase_${name}" "-DPHRASES=${phrases}" -DFILE=${file}
                     -DCASE=${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusal.cmake)
    set_tests_properties(rejected/${name} PROPERTIES FIXTURES_REQUIRED "${header}")
  endforeach()
endfunction()

weft_include_flags(directories weft::data weft::io)
weft_expect_refusals(programs.cpp ${directories})
weft_expect_refusals(caller.cpp)

# From here on the source lines are left out of the errors, so that a phrase cannot be found in its own case.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND flags -fno-diagnostics-show-caret)
else()
  list(APPEND flags -fno-caret-diagnostics)
endif()

weft_precompile(weft)
weft_expect_refusals(cases.cpp)
weft_expect_refusals(parts.cpp ${directories})

if(weft_has_mpi)
  target_sources(accepted PRIVATE mesh.cpp)
  target_link_libraries(accepted PRIVATE weft::mesh)
  weft_include_flags(directories weft::mesh)
  weft_precompile(mesh ${directories})
  weft_expect_refusals(mesh.cpp ${directories})
endif()
