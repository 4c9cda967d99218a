set(source ${CMAKE_CURRENT_SOURCE_DIR}/cases.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})

set(flags -std=c++20 -w ${include_flags})

if(WEFT_TEST_WITH_NVCC)
  set(command ${CMAKE_CUDA_COMPILER} ${flags} -Xcudafe=--error_limit=10000 -x cu -cuda -o /dev/null)
  add_test(NAME rejected/all
           COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${command}" -DCASES=${source} -DWORK=${CMAKE_CURRENT_BINARY_DIR}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusals.cmake)
  return()
endif()

add_library(accepted OBJECT cases.cpp)
target_link_libraries(accepted PRIVATE weft_program)

# The source lines are left out of the errors, so that a phrase cannot be found in its own case.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND flags -fno-diagnostics-show-caret)
else()
  list(APPEND flags -fno-caret-diagnostics)
endif()

# Parsing the library would be most of each case's time. Both compilers look for this file beside a forced include.
set(header ${CMAKE_CURRENT_BINARY_DIR}/library.hpp)
file(CONFIGURE OUTPUT ${header} CONTENT "#include <weft/weft.hpp>\n")
add_test(NAME rejected/precompile COMMAND ${CMAKE_CXX_COMPILER} ${flags} -x c++-header ${header} -o ${header}.gch)
set_tests_properties(rejected/precompile PROPERTIES FIXTURES_SETUP precompiled)
set(command ${CMAKE_CXX_COMPILER} ${flags} -include ${header} -fsyntax-only ${source})

file(STRINGS cases.cpp cases REGEX "^#(el)?if defined")
list(FILTER cases EXCLUDE REGEX with_nvcc)
foreach(case IN LISTS cases)
  string(REGEX MATCH "defined\\(case_([a-z_]+)\\) +// (.*)" unused "${case}")
  set(name ${CMAKE_MATCH_1})
  string(REPLACE " | " ";" phrases "${CMAKE_MATCH_2}")
  add_test(NAME rejected/${name} COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${command};-Dcase_${name}" "-DPHRASES=${phrases}"
                                         -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusal.cmake)
  set_tests_properties(rejected/${name} PROPERTIES FIXTURES_REQUIRED precompiled)
endforeach()
