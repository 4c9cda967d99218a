// Stands in for the part of CUDA's driver that weft calls. None of it makes a context.
#pragma once

enum CUresult { CUDA_SUCCESS = 0 };
enum CUmemorytype { CU_MEMORYTYPE_DEVICE = 2 };

enum CUpointer_attribute {
  CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
  CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
};

using CUcontext = struct CUctx_st*;
using CUdeviceptr = unsigned long long;

CUresult cuCtxGetCurrent(CUcontext* context);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers, CUdeviceptr pointer);
