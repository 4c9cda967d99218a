# Defines weft::cuda, for files that nvcc compiles, if there is a CUDA toolkit. cuBLASLt, cuDNN and NCCL are each used if
# found, and a message says whether they were.
option(WEFT_CUBLAS "Give large products on a GPU to cuBLASLt, if it is found" ON)
option(WEFT_CUDNN "Give large convolutions on a GPU to cuDNN 9, if it is found" ON)
option(WEFT_NCCL "Give weft::mesh's collectives on a GPU to NCCL, if it is found" ON)

find_package(CUDAToolkit 12.1 QUIET)
if(NOT CUDAToolkit_FOUND OR TARGET weft::cuda)
  return()
endif()

# The folders that hold include/ and lib/ of one of Python's `nvidia` packages, if that is made for this CUDA.
function(_weft_python_folders result package)
  set(interpreters ${Python3_EXECUTABLE} ${Python_EXECUTABLE} $ENV{PYTHON} python3)
  list(GET interpreters 0 python)
  execute_process(COMMAND ${python} -c "import sys; print(*filter(None, sys.path), sep=';', end='')"
                  OUTPUT_VARIABLE sites ERROR_QUIET)
  set(cuda cu${CUDAToolkit_VERSION_MAJOR})
  set(folders "")
  foreach(site IN LISTS sites)
    file(GLOB installed ${site}/nvidia_${package}_${cuda}-*.dist-info)
    if(installed)
      list(APPEND folders ${site}/nvidia/${package})
    endif()
    list(APPEND folders ${site}/nvidia/${cuda})  # from CUDA 13 on, the toolkit's own libraries share a folder
  endforeach()
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

# Defines the target weft::detail::<package> if the library is wanted and found. `binary` is its name for the linker,
# and `version` ends the name of its file, which in Python's packages has no other.
function(_weft_find_cuda_library title package header binary version otherwise)
  string(TOUPPER WEFT_${package} option)
  if(NOT ${option})
    message(STATUS "weft: ${title} is not used, as ${option} is OFF: ${otherwise}")
    return()
  endif()
  set(include ${option}_INCLUDE_DIR)
  set(library ${option}_LIBRARY)
  set(names NAMES ${binary} lib${binary}.so.${version})
  find_path(${include} ${header} HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(NOT ${include})
    _weft_python_folders(folders ${package})
    find_path(${include} ${header} PATHS ${folders} PATH_SUFFIXES include NO_DEFAULT_PATH)
  endif()
  # First beside the header, so that both are of one release.
  if(${include})
    cmake_path(GET ${include} PARENT_PATH prefix)
    find_library(${library} ${names} PATHS ${prefix} PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH)
    find_library(${library} ${names} HINTS ${CUDAToolkit_LIBRARY_DIR})
  endif()
  mark_as_advanced(${include} ${library})
  if(NOT ${include} OR NOT ${library})
    message(STATUS "weft: ${title} was not found: ${otherwise}. To name it, set ${include} and ${library}")
    return()
  endif()
  message(STATUS "weft: ${title} is ${${library}}")

  set(target weft::detail::${package})
  string(TOUPPER WEFT_WITH_${package} macro)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_compile_definitions(${target} INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:${macro}>)
  target_include_directories(${target} INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:${${include}}>)
  target_link_libraries(${target} INTERFACE ${${library}})
  # The loader never looks in Python's packages, and CMake's own run path is gone once a program is installed.
  if(${library} MATCHES "^(.*/nvidia/[^/]+/lib)/[^/]+$")
    target_link_options(${target} INTERFACE "$<HOST_LINK:LINKER:-rpath,${CMAKE_MATCH_1}>")
  endif()
endfunction()

_weft_find_cuda_library(cuBLASLt cublas cublasLt.h cublasLt ${CUDAToolkit_VERSION_MAJOR} "weft's own kernels do all products")
# This header is new in cuDNN 9.
_weft_find_cuda_library("cuDNN 9" cudnn cudnn_graph.h cudnn 9 "weft's own kernels do all convolutions")
_weft_find_cuda_library(NCCL nccl nccl.h nccl 2 "collectives go through the host")

add_library(weft::cuda INTERFACE IMPORTED GLOBAL)
target_link_libraries(weft::cuda INTERFACE weft::weft $<TARGET_NAME_IF_EXISTS:weft::detail::cublas>
                                           $<TARGET_NAME_IF_EXISTS:weft::detail::cudnn>)
