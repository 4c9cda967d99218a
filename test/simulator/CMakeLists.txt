find_library(WEFT_BOOST_CONTEXT boost_context)
if(NOT WEFT_BOOST_CONTEXT)
  return()
endif()

add_library(simulator STATIC blas.cpp collectives.cpp devices.cpp dnn.cpp grid.cpp memory.cpp streams.cpp)
target_include_directories(simulator BEFORE PUBLIC include)
target_compile_definitions(simulator PUBLIC WEFT_DETAIL_HAS_CUDA WEFT_WITH_CUBLAS WEFT_WITH_CUDNN)
# Without contraction, __fmul_rn means what it does on a GPU.
target_compile_options(simulator PRIVATE -O2 PUBLIC -ffp-contract=off)
target_link_libraries(simulator PRIVATE weft_program ${WEFT_BOOST_CONTEXT})
