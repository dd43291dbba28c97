// The machines that the allocator is measured on. Each has two threads to a core, numbered half the
// machine apart as Linux does on x86.
#pragma once

#include "allocator/allocator.h"
#include "topology/machine.h"

namespace dra_cpu::allocator {

// Four nodes to a socket and 16 cores to a cache. Two sockets with three caches to a node are 768
// CPUs.
Machine Epyc(int sockets, int caches_per_node);

// 112 CPUs in two sockets. Each socket is one cache and two nodes, and CPU ids interleave.
Machine XeonWithSubNumaClusters();

// With CPU 0 kept back, as the driver does by default.
Allocator DefaultAllocator(const Machine& machine);

}  // namespace dra_cpu::allocator
