# One program that runs any of the models in MODELS, a folder. See building.py.
cmake_minimum_required(VERSION 3.22)
project(imported_models CXX)

if(WEFT_SOURCE)
  add_subdirectory(${WEFT_SOURCE} weft)
else()
  find_package(weft REQUIRED COMPONENTS io)
endif()

file(GLOB sources ${MODELS}/*.cpp)
add_executable(models main.cpp ${sources})
target_include_directories(models PRIVATE .)
target_link_libraries(models PRIVATE weft::io)
if(ARE_MANY)
  target_link_libraries(models PRIVATE weft::compiled)
  target_precompile_headers(models PRIVATE runner.hpp)
  target_compile_options(models PRIVATE -Wall -Wextra -Werror)
endif()
