cmake_minimum_required(VERSION 3.22)
project(test_package LANGUAGES CXX)

find_package(weft REQUIRED)

set(example ${CMAKE_CURRENT_SOURCE_DIR}/../../../examples/application)
add_executable(application ${example}/main.cpp)
target_link_libraries(application PRIVATE weft::weft)
weft_add_portable(application SOURCES ${example}/model.cpp INSTRUCTION_SETS sse2)
