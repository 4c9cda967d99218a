# cmake -DCOMMAND=... -DPATTERN=... -P ending.cmake: the job must fail by itself, and say why.
execute_process(COMMAND ${COMMAND} TIMEOUT 120 RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(NOT status MATCHES "^[1-9][0-9]*$" OR NOT output MATCHES "${PATTERN}")
  message(FATAL_ERROR "The job ended with \"${status}\", and should have said \"${PATTERN}\":\n${output}")
endif()
