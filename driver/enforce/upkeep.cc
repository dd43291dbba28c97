#include "driver/enforce/upkeep.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <utility>

#include "driver/base/status.h"
#include "driver/claims/collector.h"
#include "driver/enforce/off_limits.h"
#include "driver/pinning/violations.h"

namespace dra_cpu::enforce {
namespace {

constexpr Duration kCollectionPeriod = std::chrono::seconds(30);
constexpr Duration kBlindCollectionPeriod = std::chrono::minutes(5);  // Each reads every claim.
constexpr Duration kBurstLength = std::chrono::seconds(1);            // One round covers a burst.

std::set<std::string> ClaimsInUse(const pinning::NodePlan& plan) {
  std::set<std::string> uids;
  for (const pinning::ContainerPlan& container : plan.containers) {
    for (std::string& uid : ClaimUidsOf(container.held)) uids.insert(std::move(uid));
  }
  return uids;
}

}  // namespace

Upkeep::Upkeep(Options options, state::Keeper& keeper, api::Client& client, claims::Outbox& outbox,
               const Clock& clock)
    : options_(std::move(options)),
      keeper_(keeper),
      client_(client),
      outbox_(outbox),
      clock_(clock),
      cgroups_(options_.paths.host_root),
      machine_(options_.paths.host_root, options_.memory_nodes) {}

void Upkeep::Start(const pinning::Tracker& tracker, std::function<absl::Status()> each_period) {
  listener_ = std::jthread([this](const std::stop_token& stop) {
    state::ListenForHotplug(state::OpenUevents(), [this] { Wake(); }, stop);
  });
  thread_ =
      std::jthread(std::bind_front(&Upkeep::Run, this, std::cref(tracker), std::move(each_period)));
}

void Upkeep::Stop() {
  thread_ = {};
  listener_ = {};
}

void Upkeep::Wake() {
  due_ = true;
  woken_.Notify();
}

absl::Status Upkeep::status() const {
  const MutexLock lock(mutex_);
  return status_;
}

void Upkeep::Run(const pinning::Tracker& tracker, const std::function<absl::Status()>& each_period,
                 const std::stop_token& stop) {
  Time next_period = clock_.Now() + kPeriod;
  Time next_collection;
  absl::Status periodic;
  while (true) {
    if (clock_.Await(woken_, [this] { return due_.load(); }, stop, next_period)) {
      clock_.Await(
          woken_, [] { return false; }, stop, std::min(clock_.Now() + kBurstLength, next_period));
    }
    if (stop.stop_requested()) return;
    due_ = false;
    const Time now = clock_.Now();
    if (now >= next_period) {
      next_period = now + kPeriod;
      periodic = each_period();
    }
    const pinning::NodePlan plan = tracker.Plan();
    absl::Status status = FollowMachine(plan);
    status.Update(keeper_.Checkpoint());
    if (!status.ok()) Wake();
    status.Update(periodic);
    if (now >= next_collection && (plan.complete || !options_.pins)) {
      next_collection = now + (options_.pins ? kCollectionPeriod : kBlindCollectionPeriod);
      outbox_.Post("the collection of abandoned grants", [&] { return Collect(tracker); });
    }
    const MutexLock lock(mutex_);
    if (std::exchange(status_, status) != status && !status.ok())
      spdlog::error("{}", Message(status));
  }
}

absl::Status Upkeep::FollowMachine(const pinning::NodePlan& plan) {
  const absl::StatusOr<Machine> machine = machine_.Read();
  if (absl::IsAborted(machine.status())) return absl::OkStatus();  // Another uevent is on its way.
  RETURN_IF_ERROR(machine.status());
  if (*machine != plan.snapshot->layout->machine) {
    spdlog::info("the machine has changed; its online CPUs are {}", machine->online.ToString());
  }
  std::vector<pinning::Container> containers;
  containers.reserve(plan.containers.size());
  for (const pinning::ContainerPlan& one : plan.containers) containers.push_back(one.container);
  const absl::StatusOr<CpuSet> off_limits = FindOffLimits(cgroups_, machine->online, containers);
  return keeper_.SetMachine(*machine, off_limits.value_or(plan.snapshot->layout->off_limits));
}

absl::Status Upkeep::Collect(const pinning::Tracker& tracker) {
  const pinning::NodePlan plan = tracker.Plan();
  if (options_.pins && !plan.complete) return absl::OkStatus();
  return claims::CollectAbandoned(client_, keeper_, ClaimsInUse(plan), options_.node_name);
}

}  // namespace dra_cpu::enforce
