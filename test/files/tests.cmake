# The opt-in parts.
find_package(Eigen3 3.4 QUIET NO_MODULE)

add_library(files INTERFACE)
target_link_libraries(files INTERFACE quick with_files)
target_include_directories(files INTERFACE ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/examples)
set_property(TARGET files PROPERTY MORE_HEADERS <weft/data.hpp> <weft/io.hpp>)
foreach(name llama repeat pretrained resume checkpoints tensorflow arrays media records pipelines embed)
  weft_add_shared_test(files/${name} files files/${name}.cpp)
endforeach()
weft_add_test(files/tokenizers quick files/tokenizers.cpp)
target_link_libraries(files_tokenizers PRIVATE with_files)
weft_add_shared_test(files/damaged files fuzz/damaged.cpp fuzz/parsers.cpp)
if(Eigen3_FOUND)
  weft_add_shared_test(files/borrowed files files/borrowed.cpp)
  target_link_libraries(files_borrowed PRIVATE Eigen3::Eigen)
endif()

# Built only by name, as .ci/run does.
add_library(written MODULE EXCLUDE_FROM_ALL files/written.cpp)
target_link_libraries(written PRIVATE weft_program with_files)
target_compile_options(written PRIVATE -O0)
