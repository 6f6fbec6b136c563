// Each thread records its number's Collatz path in an array that grows, and keeps the middle step.
#include <cstdio>
#include <warpheap.cuh>

constexpr unsigned kNumbers = 1 << 16;
__device__ uint64_t middles[kNumbers];

__host__ __device__ uint64_t next(uint64_t n) { return n % 2 ? 3 * n + 1 : n / 2; }

__global__ void collatz() {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  uint64_t* path = nullptr;
  size_t length = 0;
  for (uint64_t n = id + 2; n != 1; n = next(n)) {
    void* longer = warpheap_realloc(path, (length + 1) * sizeof *path);
    if (!longer) return warpheap_free(path);
    path = static_cast<uint64_t*>(longer);
    path[length++] = n;
  }
  middles[id] = path[length / 2];
  warpheap_free(path);
}

uint64_t middle_on_cpu(uint64_t start) {
  size_t length = 0;
  for (uint64_t n = start; n != 1; n = next(n)) length++;
  for (size_t step = 0; step < length / 2; step++) start = next(start);
  return start;
}

int main() try {
  warpheap::Heap heap(512 << 20);
  collatz<<<kNumbers / 256, 256>>>();
  heap.check();  // waits, and throws if an allocation failed or a free was bad
  puts(heap.report().table.c_str());

  static uint64_t results[kNumbers];
  if (cudaMemcpyFromSymbol(results, middles, sizeof results) != cudaSuccess) return 1;
  unsigned wrong = 0;
  for (unsigned id = 0; id < kNumbers; id++) wrong += results[id] != middle_on_cpu(id + 2);
  printf("%u of %u results differ from the CPU's\n", wrong, kNumbers);
  return wrong != 0;
} catch (const warpheap::Error& error) {
  fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
