include(${PROJECT_SOURCE_DIR}/cmake/fashion_mnist.cmake)

file(CONFIGURE OUTPUT data_folder.hpp
     CONTENT "#pragma once\ninline constexpr const char* data_folder = R\"path(@fashion_mnist_directory@)path\";\n" @ONLY)

function(weft_add_demo name)
  weft_add_program(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE weft::data weft::io)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

function(weft_add_classifier name accuracy)
  weft_add_demo(${name})
  if(WEFT_BUILD_TESTS)
    add_test(NAME examples/${name} COMMAND ${name})
    set_tests_properties(examples/${name} PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy: ${accuracy}" RUN_SERIAL ON
                                                     SKIP_REGULAR_EXPRESSION "there is no NVIDIA")
    weft_mark_slow(${name} examples/${name})
  endif()
endfunction()

weft_add_classifier(fashion_mnist "0\\.(8[7-9]|9)")
weft_add_classifier(fashion_mnist_cnn "0\\.9")

# These train for minutes, and are built only by name.
foreach(name fashion_mnist_gan fashion_mnist_vq)
  weft_add_demo(${name})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()

weft_add_program(tutorial tutorial.cpp)
weft_add_program(with_records files.cpp)
target_link_libraries(with_records PRIVATE weft::data weft::io weft::summary)
target_compile_options(with_records PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
if(WEFT_BUILD_TESTS)
  add_test(NAME examples/tutorial COMMAND tutorial)
  add_test(NAME examples/files COMMAND with_records ${CMAKE_CURRENT_BINARY_DIR}/files)
endif()

if(WEFT_GPU OR TARGET simulator)
  weft_add_program(gpu gpu.cpp)
  target_link_libraries(gpu PRIVATE $<TARGET_NAME_IF_EXISTS:simulator>)
  add_test(NAME examples/gpu COMMAND gpu)
  set_tests_properties(examples/gpu PROPERTIES SKIP_REGULAR_EXPRESSION "there is no NVIDIA")
endif()
