// What the node has. Events, claim statuses, device health, the metrics, /readyz, `status`,
// `doctor` and Prepare's wait are all functions of this one value.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driver/base/latest.h"
#include "driver/base/watchdog.h"
#include "driver/ledger/layout.h"
#include "driver/model/finding.h"

namespace dra_cpu::status {

struct ContainerStatus {
  std::string id;
  model::ObjectRef pod;
  std::string name;
  bool running = false;
  std::vector<std::string> claim_uids;  // Those that it holds, or that its pod means it to.
  bool mixed = false;
  CpuSet exclusive;  // The part of `wanted` that is its own.
  CpuSet wanted;
  CpuSet actual;      // From its cgroup. Empty if that could not be read.
  std::string fault;  // Why `actual` stays other than `wanted`, with the fix.
};

// What the daemon depends on. Each says what is wrong, with the fix, or is empty.
struct Conditions {
  // It is ready only without these.
  std::string kubelet;
  std::string slices;
  std::string runtime;
  std::string state;
  // It works with these, less well.
  std::string cri;
  std::string hung_update;
  std::string pods;

  // Those of the first kind that have a problem, each with its name.
  std::vector<std::pair<std::string, std::string>> Unmet() const;
};

struct NodeStatus {
  // The ledger and the layout that the node was planned from. Null before the first pass.
  std::shared_ptr<const ledger::Snapshot> snapshot;
  std::shared_ptr<const model::Pods> pods;  // Likewise.
  uint64_t revision = 0;                    // The snapshot's.
  uint64_t tuned_revision = 0;              // The same for the host's settings, which may lag.

  std::string runtime;             // Its name and version, while it is connected to NRI.
  std::string containers_unknown;  // Unless empty: why.
  CpuSet pool;
  int64_t pool_request_millis = 0;
  CpuSet vacating;      // CPUs that some container is about to be moved off.
  uint64_t drifts = 0;  // How often a cpuset that was right has been found changed.

  uint64_t intrusions = 0;  // How often a holder has had another container on its CPUs.
  std::vector<ContainerStatus> containers;
  Conditions conditions;
  model::Findings findings;

  model::Findings With(model::Severity severity) const;

  // Whether a claim's containers may start: all who could be made to leave its CPUs have left, and
  // the host is tuned for it. The ledger has had the claim since revision `since`.
  bool IsReadyFor(const model::Claim& claim, uint64_t since) const;

  // An error if new containers would not be pinned, unless the claim has a running one already.
  absl::Status CheckEnforceable(const model::Claim& claim) const;
};

// The loop sets it after each pass. Never null.
class Feed : public Latest<std::shared_ptr<const NodeStatus>> {
 public:
  explicit Feed(const Watchdog& watchdog);

  // Makes it the status of a daemon that is starting, as it is at first.
  void Reset();

  // Get(), with any work that hangs by now, since a loop that hangs cannot say so itself.
  std::shared_ptr<const NodeStatus> Current() const;

 private:
  const Watchdog& watchdog_;
};

}  // namespace dra_cpu::status
