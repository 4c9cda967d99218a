# One program for every x86-64 processor. It is a project of its own: ./run demo portable builds it against an installed weft.
cmake_minimum_required(VERSION 3.22)
project(portable LANGUAGES CXX)

find_package(weft REQUIRED)

add_executable(portable main.cpp)
target_link_libraries(portable PRIVATE weft::weft)
weft_add_portable(portable SOURCES model.cpp)

# To compare speeds: the same program, for this machine alone.
add_executable(native EXCLUDE_FROM_ALL main.cpp model.cpp)
target_link_libraries(native PRIVATE weft::weft)
target_compile_options(native PRIVATE -march=native)
