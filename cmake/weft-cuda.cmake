# Defines weft::cuda, for files that nvcc compiles, if there is a CUDA toolkit. cuBLASLt, cuDNN and NCCL are each used if found.
option(WEFT_CUBLAS "Give large products on a GPU to cuBLASLt, if it is found" ON)
option(WEFT_CUDNN "Give large convolutions on a GPU to cuDNN 9, if it is found" ON)
option(WEFT_NCCL "Give weft::mesh's collectives on a GPU to NCCL, if it is found" ON)

find_package(CUDAToolkit 12.1 QUIET)
if(NOT CUDAToolkit_FOUND OR TARGET weft::cuda)
  return()
endif()

add_library(weft::cuda INTERFACE IMPORTED GLOBAL)
target_link_libraries(weft::cuda INTERFACE weft::weft)

find_path(WEFT_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(WEFT_NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
mark_as_advanced(WEFT_NCCL_INCLUDE_DIR WEFT_NCCL_LIBRARY)

if(WEFT_CUBLAS AND CUDA_cublasLt_LIBRARY)
  target_compile_definitions(weft::cuda INTERFACE WEFT_WITH_CUBLAS)
  target_link_libraries(weft::cuda INTERFACE ${CUDA_cublasLt_LIBRARY})
endif()

# This header is new in cuDNN 9.
find_path(WEFT_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(WEFT_CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
mark_as_advanced(WEFT_CUDNN_INCLUDE_DIR WEFT_CUDNN_LIBRARY)
if(WEFT_CUDNN AND WEFT_CUDNN_INCLUDE_DIR AND WEFT_CUDNN_LIBRARY)
  target_compile_definitions(weft::cuda INTERFACE WEFT_WITH_CUDNN)
  target_include_directories(weft::cuda INTERFACE ${WEFT_CUDNN_INCLUDE_DIR})
  target_link_libraries(weft::cuda INTERFACE ${WEFT_CUDNN_LIBRARY})
endif()
