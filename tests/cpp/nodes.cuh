// Objects that one file's kernel makes and another's deletes.
#pragma once

#include <warpheap_new.cuh>

struct alignas(256) Line {
  unsigned owner;
};

struct Node {
  unsigned owner;
  unsigned* values;
  Line* line;
  __device__ explicit Node(unsigned id) : owner(id), values(new unsigned[id % 50 + 1]), line(new Line{id}) {
    values[id % 50] = id;
  }
  __device__ ~Node() {
    delete[] values;
    delete line;
  }
};

// Each thread makes a node, which is three blocks.
void make_nodes(unsigned blocks, unsigned threads, Node** nodes);
