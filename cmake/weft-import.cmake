# weft_import_onnx(<target> <model.onnx> NAME <name> [DIMS batch=1 length=..512] [CONSTANTS rate=16000])
#
# Imports the model whenever it changes, and lets the target include "<name>.hpp". Sets <name>_WEIGHTS to the path of
# <name>.safetensors. It needs a Python with the packages onnx and safetensors, which Python3_EXECUTABLE may name.
function(weft_import_onnx target model)
  cmake_parse_arguments(PARSE_ARGV 2 given "" NAME "DIMS;CONSTANTS")
  if(NOT given_NAME MATCHES "^[A-Za-z][A-Za-z0-9_]*$" OR given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "weft_import_onnx takes a target, a model, NAME and an identifier, and perhaps DIMS and CONSTANTS")
  endif()
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  execute_process(COMMAND ${Python3_EXECUTABLE} -c "import onnx, safetensors" RESULT_VARIABLE is_missing ERROR_QUIET)
  if(is_missing)
    message(FATAL_ERROR "weft_import_onnx needs two packages: ${Python3_EXECUTABLE} -m pip install onnx safetensors")
  endif()

  get_property(importer GLOBAL PROPERTY WEFT_IMPORTER)
  file(GLOB_RECURSE importer_files "${importer}/weft_import/*.py")
  cmake_path(ABSOLUTE_PATH model)
  list(TRANSFORM given_DIMS PREPEND --dim=)
  list(TRANSFORM given_CONSTANTS PREPEND --constant=)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/imported/${target}")
  add_custom_command(
    OUTPUT "${folder}/${given_NAME}.hpp" "${folder}/${given_NAME}.safetensors"
    COMMAND ${Python3_EXECUTABLE} -B -m weft_import "${model}" --name ${given_NAME} --output "${folder}" ${given_DIMS} ${given_CONSTANTS}
    WORKING_DIRECTORY "${importer}"
    DEPENDS "${model}" ${importer_files}
    VERBATIM)
  add_custom_target(${target}_import_${given_NAME} DEPENDS "${folder}/${given_NAME}.hpp")
  _weft_headers_target(${target} headers)
  add_dependencies(${headers} ${target}_import_${given_NAME})
  target_include_directories(${target} PRIVATE "${folder}")
  set(${given_NAME}_WEIGHTS "${folder}/${given_NAME}.safetensors" PARENT_SCOPE)
endfunction()
