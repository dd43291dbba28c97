// The rules that a node must return to, by itself, after any fault.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "driver/base/json.h"
#include "driver/model/claim.h"
#include "topology/cpu_set.h"

namespace dra_cpu::testing {

struct ContainerFacts {
  std::string name;                     // For messages.
  CpuSet cpus;                          // Where it really runs.
  std::set<std::string> claim_uids;     // The CPU claims it names, or its automatic one.
  std::set<std::string> borrowed_uids;  // For an init container: its pod's automatic claims.
  bool best_effort = false;
};

// One moment on a node, gathered from outside the driver.
struct NodeFacts {
  model::Ledger ledger;
  CpuSet online;
  std::vector<ContainerFacts> containers;  // The running ones.
  std::set<std::string>
      live_claim_uids;        // CPU claims, of either kind, whose pods are on this node.
  std::vector<Json> slices;   // The driver's ResourceSlices for this node.
  CpuSet reserved;            // The configuration's reservedCPUs.
  std::vector<CpuSet> cores;  // Needed only to judge `threads: one`.
};

// One line for each breach of these rules:
//  1. No CPU has two owners.
//  2. No container runs on the CPUs of a prepared claim, other than by naming it, or as a
//     BestEffort one where they are lent.
//  3. No grant is forgotten (a running container's claim is in the ledger, and it runs on that
//     claim's CPUs, or with `threads: one` on one of each core) or leaked (each claim in the ledger
//     is live).
//  4. The slices match the ledger: the pool is complete, and each device offers what its claims
//     hold, all its free CPUs, and no more than it could free by moves. The budget leaves out the
//     floor and automatic claims.
std::vector<std::string> BrokenRules(const NodeFacts& facts);

}  // namespace dra_cpu::testing
