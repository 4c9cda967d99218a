# Compiles a file for sm_80 and sm_90. No kernel in it may spill registers. A chain of operations must also be one kernel,
# whose SASS moves whole vectors and uses no local memory.
file(MAKE_DIRECTORY ${WORK})
execute_process(COMMAND ${COMPILE} -o ${WORK}/kernels.ptx COMMAND_ERROR_IS_FATAL ANY)

# store_words carries a run's extents and keys to the GPU, and is in every file.
file(STRINGS ${WORK}/kernels.ptx kernels REGEX "\\.entry ")
list(FILTER kernels EXCLUDE REGEX store_words)
list(LENGTH kernels count)
if(count EQUAL 0 OR (CHAIN_BITS AND count GREATER 1))
  message(FATAL_ERROR "there are ${count} kernels: ${kernels}")
endif()

function(count_instructions result sass mnemonic)
  string(REGEX MATCHALL " ${mnemonic} " found "${sass}")
  list(LENGTH found length)
  set(${result} ${length} PARENT_SCOPE)
endfunction()

function(inspect_chain architecture)
  find_program(cuobjdump cuobjdump HINTS ${TOOLS} REQUIRED)
  string(REGEX MATCH "_Z[A-Za-z0-9_]+" kernel "${kernels}")
  execute_process(COMMAND ${cuobjdump} -sass -fun ${kernel} ${WORK}/kernels.cubin OUTPUT_VARIABLE sass
                  COMMAND_ERROR_IS_FATAL ANY)
  math(EXPR vector_bits "4 * ${CHAIN_BITS}")
  count_instructions(local "${sass}" "(LDL|STL)[.A-Z0-9]*")
  count_instructions(vector_loads "${sass}" "LDG\\.E\\.${vector_bits}(\\.CONSTANT)?")
  count_instructions(vector_stores "${sass}" "STG\\.E\\.${vector_bits}")
  count_instructions(element_stores "${sass}" "STG\\.E(\\.U16)?")
  # Beside each vector's store there are four for its elements, for a row's end and for unaligned rows.
  math(EXPR split_stores "${element_stores} - 4 * ${vector_stores}")
  if(local GREATER 0)
    message(FATAL_ERROR "on ${architecture}: ${local} instructions use local memory")
  elseif(vector_loads EQUAL 0 OR vector_stores EQUAL 0 OR split_stores GREATER 0)
    message(FATAL_ERROR "on ${architecture}: ${vector_loads} loads and ${vector_stores} stores move ${vector_bits} bits, "
                        "and ${element_stores} stores move one element")
  endif()
endfunction()

foreach(architecture sm_80 sm_90)
  execute_process(COMMAND ${TOOLS}/ptxas -v -arch=${architecture} ${WORK}/kernels.ptx -o ${WORK}/kernels.cubin
                  ERROR_VARIABLE report COMMAND_ERROR_IS_FATAL ANY)
  if(NOT report MATCHES " 0 bytes spill stores" OR report MATCHES "[^\n]*\n[^\n]*[1-9][0-9]* bytes spill[^\n]*")
    message(FATAL_ERROR "on ${architecture}: ${CMAKE_MATCH_0}")
  endif()
  if(CHAIN_BITS)
    inspect_chain(${architecture})
  endif()
endforeach()
