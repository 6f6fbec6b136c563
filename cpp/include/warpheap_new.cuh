// Makes `new` and `delete` in device code use warpheap. Host code keeps its own.
//
// nvcc compiles its own operators into each file, so include this in every file whose device code
// uses them, or pass `-include warpheap_new.cuh`.
#pragma once

#include <new>

#include "warpheap.cuh"

// In the host's pass these definitions would replace the host's operators too.
#ifdef __CUDA_ARCH__

#define WARPHEAP_OPERATORS(NEW, DELETE)                                                        \
  inline __device__ void* operator NEW(size_t size) { return warpheap_malloc(size); }          \
  inline __device__ void* operator NEW(size_t size, std::align_val_t align) {                  \
    return warpheap_aligned_malloc(size, static_cast<size_t>(align));                          \
  }                                                                                            \
  inline __device__ void operator DELETE(void* p) noexcept { warpheap_free(p); }               \
  inline __device__ void operator DELETE(void* p, size_t) noexcept { warpheap_free(p); }       \
  inline __device__ void operator DELETE(void* p, std::align_val_t) noexcept {                 \
    warpheap_free(p);                                                                          \
  }                                                                                            \
  inline __device__ void operator DELETE(void* p, size_t, std::align_val_t) noexcept {         \
    warpheap_free(p);                                                                          \
  }

// They are inline, which is not standard, so that each file can have them.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 2620
WARPHEAP_OPERATORS(new, delete)
WARPHEAP_OPERATORS(new[], delete[])
#pragma nv_diagnostic pop
#undef WARPHEAP_OPERATORS

#endif
