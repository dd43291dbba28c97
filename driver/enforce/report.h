// What the node has, for people: the source of `status`, `doctor`, the metrics and claim statuses.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/pinning/violations.h"
#include "driver/state/ledger.h"
#include "topology/cpu_set.h"

namespace dra_cpu::enforce {

struct ContainerReport {
  std::string id;
  state::ObjectRef pod;
  std::string name;
  bool running = false;
  std::vector<std::string> claim_uids;  // Those that it holds, or that its pod means it to.
  bool mixed = false;
  CpuSet wanted;
  CpuSet actual;      // From its cgroup. Empty if that could not be read.
  std::string fault;  // Why `actual` stays other than `wanted`, with the fix.
};

// Something that claims asked of the host, and did not get.
struct Shortfall {
  CpuSet cpus;
  std::string message;  // With the cause and the fix.
};

struct Report {
  bool connected = false;  // To NRI.
  std::string runtime;     // Name and version, once known.
  std::string blind;       // Unless empty: why the containers are not known.
  CpuSet pool;
  int64_t pool_request_millis = 0;
  std::vector<ContainerReport> containers;
  std::vector<pinning::Violation> violations;
  std::vector<Shortfall> untuned;
  std::string hung_update;  // Unless empty: a CRI update that the runtime does not answer.
};

// Fills in what `seen` tells: all but the connection.
Report ReportOf(const pinning::Observation& seen, const CpuSet& inherited_affinity);

}  // namespace dra_cpu::enforce
