#include "driver/enforce/intrusions.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_format.h"

namespace dra_cpu::enforce {
namespace {

std::optional<model::WallTime> StartOf(const plan::Container& container, const model::Pods& pods) {
  const auto pod = pods.find(container.pod.uid);
  if (pod == pods.end() || !pod->second->containers.contains(container.name)) return std::nullopt;
  return pod->second->containers.at(container.name).running_since;
}

// One that has not started, or has not been pinned yet, loses nothing.
std::set<std::string> HoldersOn(const CpuSet& cpus, const plan::NodePlan& plan) {
  std::set<std::string> ids;
  for (const plan::ContainerPlan& one : plan.containers) {
    if (one.running() && cpus.Intersects(one.wanted.split.exclusive & one.container.stored.cpus) &&
        one.cpus().Contains(one.container.stored.cpus)) {
      ids.insert(one.container.id);
    }
  }
  return ids;
}

}  // namespace

void Intrusions::Note(const plan::ContainerPlan& intruder, const CpuSet& cpus,
                      std::optional<Time> last_right) {
  Noted noted{.container = intruder.container,
              .cpus = (cpus & model::HeldCpus(intruder.snapshot->ledger)) - intruder.cpus() -
                      plan::CpusOf(intruder.held),
              .until = clock_.WallTime()};
  if (last_right) {
    noted.since = noted.until - std::chrono::ceil<std::chrono::seconds>(clock_.Now() - *last_right);
  }
  if (!noted.cpus.empty()) noted_.push_back(std::move(noted));
}

model::Findings Intrusions::Take(const plan::NodePlan& plan) {
  constexpr std::chrono::seconds kPatience(5);
  model::Findings findings;
  for (Noted& noted : noted_) {
    if (plan.complete && !noted.holders) noted.holders = HoldersOn(noted.cpus, plan);
  }
  std::erase_if(noted_, [&](const Noted& noted) {
    const std::optional<model::WallTime> since =
        noted.since ? noted.since : StartOf(noted.container, *plan.known_pods);
    if (!(noted.holders && since) && clock_.WallTime() < noted.until + kPatience) return false;
    for (const plan::ContainerPlan& holder : plan.containers) {
      const CpuSet shared = noted.cpus & holder.wanted.split.exclusive;
      if (shared.empty() || !noted.holders || !noted.holders->contains(holder.container.id))
        continue;
      const std::optional<model::WallTime> start = StartOf(holder.container, *plan.known_pods);
      findings.push_back(
          {model::Reason::kWereShared, model::Severity::kAdvice, holder.container.pod,
           ClaimUidsOf(holder.held),
           absl::StrFormat(
               "container %s shared CPUs %s with container %s %s until %s, when that one "
               "was moved off them",
               holder.container.name, shared.ToString(), noted.container.ToString(),
               since ? "from " + Timestamp(*std::max(since, start)) : "from its start",
               Timestamp(noted.until)),
           noted.since ? "something else changed its cpuset; find and stop that"
                       : "that happened while the daemon was away; to have containers wait for it, "
                         "list dra-cpu in the runtime's required_plugins"});
    }
    return true;
  });
  return findings;
}

}  // namespace dra_cpu::enforce
