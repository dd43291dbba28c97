#include <cstdio>
#include <string_view>

#include "tests/benchmarks/allocator/churn.h"
#include "tests/benchmarks/allocator/cost.h"
#include "tests/benchmarks/allocator/servers.h"

int main(int argc, char** argv) {
  namespace allocator = dra_cpu::allocator;
  const std::string_view name = argc == 2 ? argv[1] : "";
  if (name == "place") return allocator::PlaceEight() ? 0 : 1;
  if (name == "chain") return allocator::PlanChain(1) ? 0 : 1;
  if (name == "chain-x10") return allocator::PlanChain(10) ? 0 : 1;
  if (name == "input") return allocator::BuildChainInput(1) ? 0 : 1;
  if (name == "input-x10") return allocator::BuildChainInput(10) ? 0 : 1;
  if (name == "churn") {
    allocator::PrintChurn("768 CPUs", allocator::Epyc(2, 3));
    allocator::PrintChurn("112 CPUs", allocator::XeonWithSubNumaClusters());
    return 0;
  }
  std::fputs("usage: allocator_bench place|chain|chain-x10|input|input-x10|churn\n", stderr);
  return 2;
}
