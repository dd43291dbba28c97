#include "driver/prepare/ledger_sync.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <utility>

#include "driver/base/status.h"
#include "driver/enforce/off_limits.h"
#include "driver/prepare/collector.h"

namespace dra_cpu::prepare {
namespace {

constexpr Duration kCollectionPeriod = std::chrono::seconds(30);
constexpr Duration kUnpinnedCollectionPeriod = std::chrono::minutes(5);  // Each reads every claim.
constexpr Duration kBurstLength = std::chrono::seconds(1);  // One round covers a burst.

std::set<std::string> ClaimsInUse(const plan::NodePlan& plan) {
  std::set<std::string> uids;
  for (const plan::ContainerPlan& container : plan.containers) {
    for (std::string& uid : ClaimUidsOf(container.held)) uids.insert(std::move(uid));
  }
  return uids;
}

}  // namespace

LedgerSync::LedgerSync(std::string node_name, const Paths& paths, const Parts& parts)
    : node_name_(std::move(node_name)),
      parts_(parts),
      pins_(parts.writer.snapshot()->layout->config.pinning == Pinning::kNri),
      cgroups_(paths.host_root),
      machine_(paths.host_root, parts.writer.snapshot()->layout->config.memory_nodes) {}

void LedgerSync::Wake() {
  parts_.worker.Post("sync", kBurstLength, [this] { return Round(); });
}

Time LedgerSync::Round() {
  const Time now = parts_.clock.Now();
  const plan::NodePlan plan = parts_.inputs.Plan();
  absl::Status status = FollowMachine(plan);
  status.Update(parts_.writer.Checkpoint());
  if (parts_.board.Set(model::Part::kLedger, {status})) spdlog::error("{}", Message(status));
  if (now >= next_collection_ && (plan.complete || !pins_)) {
    next_collection_ = now + (pins_ ? kCollectionPeriod : kUnpinnedCollectionPeriod);
    parts_.outbox.Write("the collection of abandoned grants", [this] { return Collect(); });
  }
  return now + (status.ok() ? kPeriod : kBurstLength);
}

absl::Status LedgerSync::FollowMachine(const plan::NodePlan& plan) {
  const absl::StatusOr<Machine> machine = machine_.Read();
  if (absl::IsAborted(machine.status())) return absl::OkStatus();  // Another uevent is on its way.
  RETURN_IF_ERROR(machine.status());
  if (*machine != plan.snapshot->layout->machine) {
    spdlog::info("the machine has changed; its online CPUs are {}", machine->online.ToString());
  }
  std::vector<plan::Container> containers;
  containers.reserve(plan.containers.size());
  for (const plan::ContainerPlan& one : plan.containers) containers.push_back(one.container);
  const absl::StatusOr<CpuSet> off_limits =
      enforce::FindOffLimits(cgroups_, machine->online, containers);
  return parts_.writer.SetMachine(*machine, off_limits.value_or(plan.snapshot->layout->off_limits));
}

absl::Status LedgerSync::Collect() {
  const plan::NodePlan plan = parts_.inputs.Plan();
  if (pins_ && !plan.complete) return absl::OkStatus();
  return CollectAbandoned(parts_.client, parts_.writer, ClaimsInUse(plan), node_name_);
}

}  // namespace dra_cpu::prepare
