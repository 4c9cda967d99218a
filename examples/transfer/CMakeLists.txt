# A project of its own, as a user would write it. ./run demo transfer builds it against an installed weft.
cmake_minimum_required(VERSION 3.22)
project(transfer CXX)

find_package(weft REQUIRED COMPONENTS io data)
add_executable(transfer main.cpp)
target_link_libraries(transfer PRIVATE weft::io weft::data)
weft_import_onnx(transfer clothes.onnx NAME clothes DIMS batch=..100)
file(CREATE_LINK ${clothes_WEIGHTS} ${PROJECT_BINARY_DIR}/clothes.safetensors SYMBOLIC)
