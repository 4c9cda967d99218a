set(flags -std=c++20 -w ${include_flags})

if(WEFT_TEST_WITH_NVCC)
  set(command ${CMAKE_CUDA_COMPILER} ${flags} -Xcudafe=--error_limit=10000 -x cu -cuda -o /dev/null)
  add_test(NAME rejected/all
           COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${command}" -DCASES=${CMAKE_CURRENT_SOURCE_DIR}/cases.cpp
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusals.cmake)
  return()
endif()

add_library(accepted OBJECT cases.cpp parts.cpp)
target_link_libraries(accepted PRIVATE weft_program weft::data weft::io)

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

function(weft_expect_refusals file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  set(command ${CMAKE_CXX_COMPILER} ${flags} ${ARGN} -include ${header} -fsyntax-only ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  file(STRINGS ${file} cases REGEX "^#(el)?if defined")
  list(FILTER cases EXCLUDE REGEX with_nvcc)
  foreach(case IN LISTS cases)
    string(REGEX MATCH "defined\\(case_([a-z_]+)\\) +// (.*)" unused "${case}")
    set(name ${CMAKE_MATCH_1})
    string(REPLACE " | " ";" phrases "${CMAKE_MATCH_2}")
    add_test(NAME rejected/${name}
             COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${command};-Dcase_${name}" "-DPHRASES=${phrases}" -DFILE=${file}
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_refusal.cmake)
    set_tests_properties(rejected/${name} PROPERTIES FIXTURES_REQUIRED precompiled)
  endforeach()
endfunction()

weft_expect_refusals(cases.cpp)
get_property(directories TARGET weft::data PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
get_property(more TARGET weft::io PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
list(APPEND directories ${more})
list(REMOVE_ITEM directories ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM directories PREPEND -I)
weft_expect_refusals(parts.cpp ${directories})
