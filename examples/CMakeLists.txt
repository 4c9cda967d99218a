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

# Where there is MPI, the convolutional network is tested on two ranks in place of one.
if(weft_has_mpi AND NOT WEFT_GPU)
  weft_add_demo(fashion_mnist_cnn)
  set_target_properties(fashion_mnist_cnn PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  weft_add_classifier(fashion_mnist_cnn "0\\.9")
endif()

weft_add_demo(fashion_mnist_distributed)
weft_add_program(with_layout mesh.cpp)
target_compile_options(with_layout PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
if(weft_has_mpi)
  target_link_libraries(fashion_mnist_distributed PRIVATE weft::mesh)
  target_link_libraries(with_layout PRIVATE weft::mesh)
else()
  set_target_properties(fashion_mnist_distributed with_layout PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
if(weft_has_mpi AND WEFT_BUILD_TESTS)
  weft_add_mpi_test(examples/mesh 4 with_layout)
  weft_add_mpi_test(examples/fashion_mnist_distributed 2 fashion_mnist_distributed)
  set_tests_properties(examples/fashion_mnist_distributed PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy: 0\\.9"
                                                                     RUN_SERIAL ON)
  weft_mark_slow(fashion_mnist_distributed examples/fashion_mnist_distributed)
endif()

# These train for minutes, and are built only by name.
foreach(name fashion_mnist_gan fashion_mnist_vq)
  weft_add_demo(${name})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()

weft_add_program(tutorial tutorial.cpp)
weft_keep_header_only(tutorial)
weft_add_program(application application/main.cpp application/model.cpp)
target_compile_options(application PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
weft_add_program(with_records files.cpp)
target_link_libraries(with_records PRIVATE weft::data weft::io weft::summary)
target_compile_options(with_records PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
if(WEFT_BUILD_TESTS)
  add_test(NAME examples/tutorial COMMAND tutorial)
  add_test(NAME examples/application COMMAND application)
  add_test(NAME examples/files COMMAND with_records ${CMAKE_CURRENT_BINARY_DIR}/files)
endif()

if(WEFT_GPU OR TARGET simulator)
  weft_add_program(gpu gpu.cpp)
  target_link_libraries(gpu PRIVATE $<TARGET_NAME_IF_EXISTS:simulator>)
  add_test(NAME examples/gpu COMMAND gpu)
  set_tests_properties(examples/gpu PROPERTIES SKIP_REGULAR_EXPRESSION "there is no NVIDIA")
endif()
