# Compiles a file to PTX. No kernel in it may spill registers on sm_80 or sm_90.
file(MAKE_DIRECTORY ${WORK})
execute_process(COMMAND ${COMPILE} -o ${WORK}/kernels.ptx COMMAND_ERROR_IS_FATAL ANY)

# store_words carries a run's extents and keys to the GPU, and is in every file.
file(STRINGS ${WORK}/kernels.ptx kernels REGEX "\\.entry ")
list(FILTER kernels EXCLUDE REGEX store_words)
list(LENGTH kernels count)
if(count EQUAL 0 OR (ONE_KERNEL AND count GREATER 1))
  message(FATAL_ERROR "there are ${count} kernels: ${kernels}")
endif()

file(STRINGS ${WORK}/kernels.ptx wide_loads REGEX "ld(\\.global)?(\\.nc)?\\.v4\\.[bfu]32")
if(ONE_KERNEL AND NOT wide_loads)
  message(FATAL_ERROR "no load takes 16 bytes")
endif()

foreach(architecture sm_80 sm_90)
  execute_process(COMMAND ${PTXAS} -v -arch=${architecture} ${WORK}/kernels.ptx -o ${WORK}/kernels.cubin
                  ERROR_VARIABLE report COMMAND_ERROR_IS_FATAL ANY)
  if(NOT report MATCHES " 0 bytes spill stores" OR report MATCHES "[^\n]*\n[^\n]*[1-9][0-9]* bytes spill[^\n]*")
    message(FATAL_ERROR "on ${architecture}: ${CMAKE_MATCH_0}")
  endif()
endforeach()
