# Tells pack.py where the dependencies' headers are. Like any build, it fetches those that are not installed.
cmake_minimum_required(VERSION 3.22)
project(weft_kit LANGUAGES NONE)

set(PROJECT_SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/..)
include(../cmake/dependencies.cmake)
add_library(headers INTERFACE)
weft_use_core_headers(headers)
weft_use_doctest(headers)
file(GENERATE OUTPUT directories.txt CONTENT "$<JOIN:$<TARGET_PROPERTY:headers,WEFT_HEADER_DIRECTORIES>,\n>")
