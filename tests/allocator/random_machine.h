#pragma once

#include <cstdint>
#include <random>

#include "topology/machine.h"

namespace dra_cpu::allocator {

// The same rolls with every standard library.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  int Below(int64_t limit) { return static_cast<int>(engine_() % limit); }
  bool OneIn(int odds) { return Below(odds) == 0; }

  // Each of `cpus` with odds of one in `odds`.
  CpuSet Some(const CpuSet& cpus, int odds);

 private:
  std::mt19937 engine_;
};

// Up to eight cores in up to three sockets and four nodes. Nodes can be uneven, memoryless or
// empty, and span sockets; cores can differ in width and type, and be isolated.
Machine RandomMachine(Dice& dice);

}  // namespace dra_cpu::allocator
