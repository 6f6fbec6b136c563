// Tests of the C++ interface. With `no-gpu` it runs only those that need none.
#include <cassert>
#include <cstdio>
#include <cstring>

#include "nodes.cuh"

namespace {

constexpr uint64_t kMiB = 1 << 20;
constexpr unsigned kBlocks = 400, kThreads = 250, kAll = kBlocks * kThreads;

int failures = 0;
__device__ Node* nodes[kAll];
__device__ unsigned served;

#define EXPECT(condition) \
  if (!(condition)) failures++, printf("line %d: expected %s\n", __LINE__, #condition)

template <class Call>
bool throws(const char* words, Call call) {
  try {
    call();
  } catch (const warpheap::Error& error) {
    if (strstr(error.what(), words)) return true;
    printf("it threw: %s\n", error.what());
  }
  return false;
}

unsigned take_served() {
  unsigned count = 0, zero = 0;
  warpheap::detail::must(cudaMemcpyFromSymbol(&count, served, sizeof count));
  warpheap::detail::must(cudaMemcpyToSymbol(served, &zero, sizeof zero));
  return count;
}

void expect_empty(const warpheap::Heap& heap) {
  heap.check();
  heap.audit();
  EXPECT(heap.report().live_blocks == 0);
}

__device__ unsigned thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void use_each_call() {
  const unsigned id = thread_id(), count = id % 300 + 1;
  auto* words = static_cast<unsigned*>(warpheap_calloc(count, sizeof(unsigned)));
  assert(words);
  for (unsigned i = 0; i < count; i++) {
    assert(words[i] == 0);
    words[i] = id + i;
  }
  words = static_cast<unsigned*>(warpheap_realloc(words, 3 * count * sizeof(unsigned)));
  assert(words && !warpheap_realloc(words, SIZE_MAX));
  for (unsigned i = 0; i < count; i++) assert(words[i] == id + i);
  warpheap_free(words);

  const size_t align = size_t{1} << id % 13;
  void* aligned = warpheap_aligned_malloc(count, align);
  assert(aligned && reinterpret_cast<uintptr_t>(aligned) % align == 0);
  warpheap_free(aligned);
  warpheap_free(nullptr);
}

__global__ void leak(size_t size) {
  if (warpheap_malloc(size)) atomicAdd(&served, 1);
}

__global__ void leak_with_new(size_t size) {
  if (char* volatile block = new char[size]; block) atomicAdd(&served, 1);
}

__global__ void free_twice() {
  void* block = warpheap_malloc(64);
  warpheap_free(block);
  warpheap_free(block);
}

__global__ void delete_mirrored() {
  const unsigned owner = kAll - 1 - thread_id();
  const Node* node = nodes[owner];
  assert(node->owner == owner && node->values[owner % 50] == owner && node->line->owner == owner);
  assert(reinterpret_cast<uintptr_t>(node->line) % alignof(Line) == 0);
  delete node;
}

void a_bad_size_is_explained() { EXPECT(throws("too small", [] { warpheap::Heap heap(64); })); }

void each_call_works() {
  const warpheap::Heap heap(1024 * kMiB);
  for (int round = 0; round < 2; round++) use_each_call<<<kBlocks, kThreads>>>();
  heap.check_expecting_none();
  EXPECT(heap.report().failed == 2 * kAll);
  expect_empty(heap);
}

void new_and_delete_work_across_files() {
  const warpheap::Heap heap(256 * kMiB);
  void* table = nullptr;
  warpheap::detail::must(cudaGetSymbolAddress(&table, nodes));
  make_nodes(kBlocks, kThreads, static_cast<Node**>(table));
  heap.check();
  EXPECT(heap.report().live_blocks == 3 * kAll);
  delete_mirrored<<<kBlocks, kThreads>>>();
  expect_empty(heap);
}

void running_out_is_null_and_explained() {
  warpheap::Heap heap(8 * kMiB);
  leak_with_new<<<kBlocks, kThreads>>>(1024);
  EXPECT(throws("1024 bytes failed", [&] { heap.check(); }));
  const warpheap::Report report = heap.report();
  EXPECT(report.live_blocks == take_served() && report.live_blocks + report.failed == kAll);
  EXPECT(report.live_bytes == 1024 * report.live_blocks && report.heap_bytes == 8 * kMiB);
  EXPECT(report.json.find("\"live_blocks\"") != std::string::npos && !report.table.empty());
  heap.grow(256 * kMiB);
  leak<<<kBlocks, kThreads>>>(1024);
  heap.check();
  EXPECT(take_served() == kAll);
  heap.audit();
  heap.reset();
  expect_empty(heap);
}

void a_double_free_is_explained() {
  const warpheap::Heap heap(kMiB);
  free_twice<<<1, 1>>>();
  EXPECT(throws("1 bad free", [&] { heap.check(); }));
  expect_empty(heap);
}

void a_device_has_one_heap_at_a_time() {
  {
    const warpheap::Heap heap(kMiB);
    EXPECT(throws("already", [] { warpheap::Heap second(kMiB); }));
    leak<<<1, 32>>>(16);
    EXPECT(take_served() == 32);
  }
  leak<<<1, 32>>>(16);
  EXPECT(take_served() == 0);
}

void run(const char* name, void (*test)()) {
  const int before = failures;
  try {
    test();
  } catch (const warpheap::Error& error) {
    failures++, printf("%s\n", error.what());
  }
  printf("%s: %s\n", name, failures == before ? "ok" : "FAILED");
}

}  // namespace

#define RUN(test) run(#test, test)

int main(int argc, char** argv) {
  RUN(a_bad_size_is_explained);
  if (argc == 2 && !strcmp(argv[1], "no-gpu")) return failures != 0;
  RUN(each_call_works);
  RUN(new_and_delete_work_across_files);
  RUN(running_out_is_null_and_explained);
  RUN(a_double_free_is_explained);
  RUN(a_device_has_one_heap_at_a_time);
  return failures != 0;
}
