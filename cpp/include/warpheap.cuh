// warpheap for CUDA C++17: malloc and free for kernels, and the heap that they draw from.
// Compile with -rdc=true, and link warpheap.o and libwarpheap.a.
#pragma once

#ifndef __CUDACC_RDC__
#error "warpheap's device code is linked from warpheap.o: compile with nvcc -rdc=true or -dc"
#endif

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "warpheap_inline.cuh"

namespace warpheap {

// The main figures of a report.
struct Figures {
  uint64_t heap_bytes;         // the heap's size, metadata included
  uint64_t live_blocks;        // blocks that are allocated
  uint64_t live_bytes;         // their bytes, counting whole blocks
  uint64_t peak_bytes;         // a bound on the most bytes ever taken at once
  uint64_t largest_free_run;   // bytes in the longest run of free pages
  uint64_t failed;             // allocations that returned null
  uint64_t bad_frees;          // frees of a pointer that was not a live block
  uint64_t recommended_bytes;  // a heap size with room for the peak and for what failed
};

// What a heap holds. The table and the JSON have every figure, and the use of each size class.
struct Report : Figures {
  std::string table, json;
};

// Its message names the cause and the remedy.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {

struct HostHeap;

// This device's heap, or 0.
inline __constant__ uint64_t attached;

extern "C" {
__device__ void* warpheap_device_calloc(uint64_t heap, size_t count, size_t size);
__device__ void* warpheap_device_realloc(uint64_t heap, void* block, size_t size);

// Those that return a text give null, or the error's message.
char* warpheap_host_new(uint64_t bytes, HostHeap** heap);
char* warpheap_host_check(const HostHeap* heap, bool expect_none);
char* warpheap_host_audit(const HostHeap* heap);
char* warpheap_host_reset(HostHeap* heap);
char* warpheap_host_grow(HostHeap* heap, uint64_t bytes);
char* warpheap_host_report(const HostHeap* heap, Figures* figures, char** table, char** json);
uint64_t warpheap_host_bits(const HostHeap* heap);
void warpheap_host_drop(HostHeap* heap);
void warpheap_host_drop_text(char* text);
}

inline std::string take(char* text) {
  return std::unique_ptr<char, void (*)(char*)>(text, warpheap_host_drop_text).get();
}

inline void must(char* message) {
  if (message) throw Error(take(message));
}

inline void must(cudaError_t status) {
  if (status != cudaSuccess) throw Error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

// Waits, because a non-blocking stream would not wait for the copy.
inline cudaError_t attach(uint64_t bits) {
  const cudaError_t status = cudaMemcpyToSymbol(attached, &bits, sizeof bits);
  return status == cudaSuccess ? cudaDeviceSynchronize() : status;
}

}  // namespace detail

// The heap from which all kernels on one device allocate while it lives. Each method waits for
// the device's launches, and throws Error when it fails.
class Heap {
 public:
  // On the current device. `bytes` is all that it takes, metadata included.
  explicit Heap(uint64_t bytes) {
    // This makes the device's context current. Without a driver, the next call says so better.
    const cudaError_t opened = cudaFree(nullptr);
    detail::HostHeap* made = nullptr;
    detail::must(detail::warpheap_host_new(bytes, &made));
    heap_.reset(made);
    detail::must(opened);
    detail::must(cudaGetDevice(&device_));
    uint64_t earlier = 0;
    detail::must(cudaMemcpyFromSymbol(&earlier, detail::attached, sizeof earlier));
    if (earlier) throw Error("this device has a warpheap::Heap already; grow it, or destroy it first");
    detail::must(detail::attach(detail::warpheap_host_bits(made)));
  }

  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Afterwards the device's allocations return null. Errors are dropped: they mean that the
  // context has ended, and no kernel can use the heap.
  ~Heap() {
    int current = device_;
    cudaGetDevice(&current);
    cudaSetDevice(device_);
    cudaDeviceSynchronize();
    detail::attach(0);
    cudaSetDevice(current);
  }

  // Throws if, since the last check, an allocation failed, a free was bad or a kernel crashed.
  void check() const { detail::must(detail::warpheap_host_check(heap_.get(), false)); }

  // As check(), for kernels that handle null.
  void check_expecting_none() const { detail::must(detail::warpheap_host_check(heap_.get(), true)); }

  // Checks every invariant of the heap's metadata.
  void audit() const { detail::must(detail::warpheap_host_audit(heap_.get())); }

  // Frees every block, and clears the statistics.
  void reset() { detail::must(detail::warpheap_host_reset(heap_.get())); }

  // Grows to `bytes` in place: blocks keep their addresses and contents.
  void grow(uint64_t bytes) { detail::must(detail::warpheap_host_grow(heap_.get(), bytes)); }

  Report report() const {
    Figures figures{};
    char *table = nullptr, *json = nullptr;
    detail::must(detail::warpheap_host_report(heap_.get(), &figures, &table, &json));
    return {figures, detail::take(table), detail::take(json)};
  }

 private:
  std::unique_ptr<detail::HostHeap, void (*)(detail::HostHeap*)> heap_{nullptr, detail::warpheap_host_drop};
  int device_ = 0;
};

}  // namespace warpheap

// `size` bytes aligned to 16, or null if there is no room or no heap.
__device__ __forceinline__ void* warpheap_malloc(size_t size) {
  return reinterpret_cast<void*>(warpheap::detail::warpheap_device_malloc(warpheap::detail::attached, size));
}

// The same, aligned to a power of two up to 4096. Any other alignment gives null.
__device__ __forceinline__ void* warpheap_aligned_malloc(size_t size, size_t align) {
  return reinterpret_cast<void*>(
      warpheap::detail::warpheap_device_aligned_malloc(warpheap::detail::attached, size, align));
}

// `count * size` zeroed bytes. A product that overflows gives null.
__device__ __forceinline__ void* warpheap_calloc(size_t count, size_t size) {
  return warpheap::detail::warpheap_device_calloc(warpheap::detail::attached, count, size);
}

// Resizes a block, or allocates one if it is null. On null the old block is untouched.
__device__ __forceinline__ void* warpheap_realloc(void* block, size_t size) {
  return warpheap::detail::warpheap_device_realloc(warpheap::detail::attached, block, size);
}

// Frees a block from any thread. Null is ignored; any other pointer that is not a live block
// changes nothing and is counted.
__device__ __forceinline__ void warpheap_free(void* block) {
  warpheap::detail::warpheap_device_free(warpheap::detail::attached, reinterpret_cast<uint64_t>(block));
}
