// warpheap behind the interface that `cargo xtask bundle --workloads FILE` compiles a benchmark with.
#pragma once

#include <warpheap.cuh>

namespace heap {

inline const char* name = "warpheap-cpp";

__device__ __forceinline__ void* alloc(size_t size) { return warpheap_malloc(size); }
__device__ __forceinline__ void free(void* block) { warpheap_free(block); }

// The heap lives until the process ends.
inline void init(size_t bytes) { new warpheap::Heap(bytes); }

// Later rounds run on the heap as earlier ones left it.
inline void reset() {}

}  // namespace heap
