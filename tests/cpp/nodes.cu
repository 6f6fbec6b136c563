#include "nodes.cuh"

static __global__ void make(Node** nodes) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  nodes[id] = new Node(id);
}

void make_nodes(unsigned blocks, unsigned threads, Node** nodes) { make<<<blocks, threads>>>(nodes); }
