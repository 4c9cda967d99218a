# ./run writes the sizes of the chosen model over these. test/files/llama.cpp runs the same code at tiny sizes.
set(sizes ${CMAKE_CURRENT_BINARY_DIR}/model_sizes.hpp)
if(NOT EXISTS ${sizes})
  file(COPY_FILE ${CMAKE_CURRENT_SOURCE_DIR}/smollm2.hpp ${sizes})
endif()

function(weft_add_llama name source weights)
  weft_add_program(${name} ${source})
  target_link_libraries(${name} PRIVATE weft::io weft::tokenizers)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(${name} PRIVATE WEIGHTS=${weights} ${ARGN})
endfunction()

foreach(weights bf16 f32 int8 int4)
  weft_add_llama(chat_${weights} chat.cpp ${weights} TUNED=false)
  weft_add_llama(chat_tuned_${weights} chat.cpp ${weights} TUNED=true)
  weft_add_llama(fine_tune_${weights} fine_tune.cpp ${weights})
  weft_add_llama(weft_llm_${weights} ${PROJECT_SOURCE_DIR}/bench/llm/server.cpp ${weights})
endforeach()
