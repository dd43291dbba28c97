// The devices that a node offers. docs/attributes.md describes them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "driver/base/json.h"
#include "driver/ledger/layout.h"

namespace dra_cpu::slices {

// The API's limit for a string attribute.
inline constexpr size_t kMaxStringSize = 64;

struct Features {
  bool list_attributes = false;  // Whether the API server takes them.
  bool node_allocatable_mapping = false;
};

struct Devices {
  // The machine, then sockets, then NUMA nodes, as far as their levels are published. Kubernetes
  // 1.34 also checks each request against the first device of the slice, so a narrow one there
  // would leave free CPUs unused. Without the machine, an anchor therefore comes first.
  std::vector<Json> cpus;

  // The machine budget, one for each group of overlapping sockets and nodes, and then the anchor
  // unless it is above. Empty if budgets are off.
  std::vector<Json> budgets;

  // A device that never fills, to head further slices. Null under
  // `allocator: external`, whose readers take every device for CPUs.
  Json anchor;

  std::set<std::string> notes;  // For the log, such as attributes that had to be left out.
};

Devices MakeDevices(const ledger::Snapshot& snapshot, const Features& features);

}  // namespace dra_cpu::slices
