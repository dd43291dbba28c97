// A node's claims with those who run on them, as `status` and `top` list them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "driver/model/claim.h"
#include "driver/status/node_status.h"

namespace dra_cpu::cli {

struct Holder {
  const model::Claim* claim = nullptr;
  CpuSet cpus;
  std::set<std::string> pods;  // Names only: they are in the claim's namespace.
  std::vector<const status::ContainerStatus*> containers;
};

// By their lowest CPU. They point into both arguments.
std::vector<Holder> HoldersOf(const model::Ledger& ledger,
                              const std::vector<status::ContainerStatus>& containers);

}  // namespace dra_cpu::cli
