# A user's project. It finds an installed weft, or fetches one if it is given a repository.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)

if(WEFT_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED COMPONENTS io)
endif()

add_executable(user user.cpp)
target_link_libraries(user PRIVATE weft::weft)

add_executable(parts parts.cpp)
target_link_libraries(parts PRIVATE weft::io)
add_custom_command(TARGET parts POST_BUILD COMMAND parts)

get_property(missing TARGET weft::mesh PROPERTY WEFT_MISSING)
if(NOT missing)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE weft::mesh)
endif()

# The target has flags that the library does not.
if(DEFINED OWN_FLAGS)
  separate_arguments(OWN_FLAGS)
  add_executable(separate separate.cpp)
  target_link_libraries(separate PRIVATE weft::compiled weft::io)
  target_compile_options(separate PRIVATE -Wall -Wextra -Werror ${OWN_FLAGS})
  add_custom_command(TARGET separate POST_BUILD COMMAND separate)
endif()
