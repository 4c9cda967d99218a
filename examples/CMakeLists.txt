find_package(ZLIB REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/fashion_mnist.cmake)

weft_add_program(fashion_mnist fashion_mnist.cpp)
target_link_libraries(fashion_mnist PRIVATE ZLIB::ZLIB)
file(CONFIGURE OUTPUT data_folder.hpp
     CONTENT "#pragma once\ninline constexpr const char* data_folder = R\"path(@fashion_mnist_directory@)path\";\n" @ONLY)
target_include_directories(fashion_mnist PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

weft_add_program(tutorial tutorial.cpp)

if(WEFT_BUILD_TESTS)
  add_test(NAME examples/tutorial COMMAND tutorial)
  add_test(NAME examples/fashion_mnist COMMAND fashion_mnist)
  set_tests_properties(examples/fashion_mnist PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy: 0\\.(8[7-9]|9)"
                                                         RUN_SERIAL ON)
endif()
