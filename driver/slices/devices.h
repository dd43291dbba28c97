// The devices that a node offers. docs/attributes.md describes them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "driver/base/json.h"
#include "driver/state/layout.h"

namespace dra_cpu::slices {

struct Features {
  bool list_attributes = false;  // Whether the API server takes them.
  bool node_allocatable_mapping = false;
};

struct Devices {
  // The machine, then sockets, then NUMA nodes. Kubernetes 1.34 also checks each request against
  // the first device of the slice, so a narrow one there would leave free CPUs unused.
  std::vector<Json> cpus;

  // The anchor, the machine budget, then one for each group of overlapping sockets and nodes.
  std::vector<Json> budgets;

  std::set<std::string> notes;  // For the log, such as attributes that had to be left out.
};

Devices MakeDevices(const state::Snapshot& snapshot, const Features& features);

}  // namespace dra_cpu::slices
