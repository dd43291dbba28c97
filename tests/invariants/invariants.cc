#include "tests/invariants/invariants.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "allocator/mobility.h"
#include "driver/base/names.h"
#include "driver/base/quantity.h"
#include "driver/model/device_name.h"

namespace dra_cpu::testing {
namespace {

using Breaches = std::vector<std::string>;

void CheckOwners(const NodeFacts& facts, Breaches& breaches) {
  CpuSet owned;
  for (const auto& [uid, claim] : facts.ledger) {
    for (const model::Grant& grant : claim->grants) {
      if (owned.Intersects(grant.holding.cpus)) {
        breaches.push_back("two owners for CPUs " + (owned & grant.holding.cpus).ToString());
      }
      owned |= grant.holding.cpus;
    }
    if (!facts.live_claim_uids.contains(uid)) {
      breaches.push_back("leaked grant of claim " + claim->ref.ToString());
    }
  }
}

void CheckContainers(const NodeFacts& facts, Breaches& breaches) {
  for (const ContainerFacts& container : facts.containers) {
    for (const std::string& uid : container.claim_uids) {
      const auto claim = facts.ledger.find(uid);
      if (claim == facts.ledger.end()) {
        breaches.push_back("forgotten grant of container " + container.name);
        continue;
      }
      // A container may name just one request, but then it runs on all of that one's CPUs.
      const bool pinned = std::ranges::any_of(claim->second->grants, [&](const auto& grant) {
        const CpuSet cpus = grant.holding.cpus & facts.online;
        if (!grant.options.one_thread) return container.cpus.Contains(cpus);
        return !facts.cores.empty() && std::ranges::all_of(facts.cores, [&](const CpuSet& core) {
          return !core.Intersects(cpus) || container.cpus.CountCommon(core) == 1;
        });
      });
      if (!pinned) {
        breaches.push_back(absl::StrFormat("container %s runs on %s, but its claim holds %s",
                                           container.name, container.cpus.ToString(),
                                           claim->second->cpus().ToString()));
      }
    }
    for (const auto& [uid, claim] : facts.ledger) {
      CpuSet cpus;
      for (const model::Grant& grant : claim->grants) {
        if (!grant.options.lend || !container.best_effort) cpus |= grant.holding.cpus;
      }
      if (container.claim_uids.contains(uid) || container.borrowed_uids.contains(uid) ||
          !container.cpus.Intersects(cpus))
        continue;
      breaches.push_back(absl::StrFormat("container %s is on taken CPUs %s", container.name,
                                         (container.cpus & cpus).ToString()));
    }
  }
}

CpuSet CpusOfDevice(const Json& device) {
  std::string mask;
  for (int word = 0;; ++word) {
    const std::string part =
        TextAt(device, "attributes", absl::StrFormat("dra.cpu/cpuMask%d", word), "string");
    if (part.empty()) return CpuSet::ParseMask(mask).value_or(CpuSet());
    mask.insert(0, part);
  }
}

void CheckDevice(const NodeFacts& facts, const Json& device, const allocator::GroupId& group,
                 Breaches& breaches) {
  const CpuSet cpus = CpusOfDevice(device) - facts.reserved;
  int own = 0;
  int others = 0;
  int immovable = 0;
  int stranded = 0;  // CPUs of its own claims that were withdrawn, and count on top.
  for (const auto& [uid, claim] : facts.ledger) {
    for (const model::Grant& grant : claim->grants) {
      const allocator::Holding& holding = grant.holding;
      const bool counted_by_scheduler =
          !claim->automatic() && (!claim->adopted || !grant.share_id.empty());
      if (holding.group == group && counted_by_scheduler) {
        own += holding.cpus.size();
        stranded += (holding.cpus - cpus).size();
      } else {
        others += holding.cpus.CountCommon(cpus);
        if (!MayMove(holding, allocator::MoveReason::kMakeRoom))
          immovable += holding.cpus.CountCommon(cpus);
      }
    }
  }
  const Json& capacity = At(device, "capacity", kCpuCapacity);
  const int64_t offered = MilliOf(At(capacity, "value")).value_or(-1000) / 1000;
  const int64_t grantable = IntegerAt(device, "attributes", "dra.cpu/numCPUs", "int").value_or(0);
  const bool single_steps = At(capacity, "requestPolicy", "default") == "1";
  const int64_t least = single_steps ? grantable + stranded - others : own;
  const int64_t most =
      grantable + stranded - (group.level == allocator::Level::kMachine ? others : immovable);
  if (offered < least || offered > most) {
    breaches.push_back(absl::StrFormat("device %s offers %d CPUs, but the ledger allows %d to %d",
                                       TextAt(device, "name"), offered, least, most));
  }
}

void CheckMachineBudget(const NodeFacts& facts, const Json& device, Breaches& breaches) {
  CpuSet automatic;
  for (const auto& [uid, claim] : facts.ledger) {
    if (claim->automatic()) automatic |= claim->cpus() & facts.online;
  }
  const int64_t offered = MilliOf(At(device, "capacity", kCpuCapacity, "value")).value_or(0) / 1000;
  if (offered + (automatic - facts.reserved).size() < (facts.online - facts.reserved).size())
    return;
  breaches.push_back(
      absl::StrFormat("the machine's budget offers %d CPUs beside automatic claims on %s", offered,
                      automatic.ToString()));
}

void CheckSlices(const NodeFacts& facts, Breaches& breaches) {
  if (facts.slices.empty()) breaches.emplace_back("incomplete pool: there is no slice");
  std::map<allocator::Level, CpuSet> covered;
  for (const Json& slice : facts.slices) {
    const Json& pool = At(slice, "spec", "pool");
    if (pool != At(facts.slices.front(), "spec", "pool") ||
        At(pool, "resourceSliceCount") != facts.slices.size()) {
      breaches.push_back("incomplete pool in slice " + TextAt(slice, "metadata", "name"));
    }
    for (const Json& device : At(slice, "spec", "devices")) {
      if (TextAt(device, "name") == "budgetmachine") CheckMachineBudget(facts, device, breaches);
      if (const auto group = model::ParseDeviceName(TextAt(device, "name"))) {
        CheckDevice(facts, device, *group, breaches);
        covered[group->level] |= CpusOfDevice(device);
      }
    }
  }
  using enum allocator::Level;
  for (const allocator::Level level : {kMachine, kSocket, kNuma}) {
    if (covered[level] == facts.online) continue;
    breaches.push_back(absl::StrFormat("%s devices cover CPUs \"%s\" of %s",
                                       model::LevelName(level), covered[level].ToString(),
                                       facts.online.ToString()));
  }
}

}  // namespace

std::vector<std::string> BrokenRules(const NodeFacts& facts) {
  Breaches breaches;
  CheckOwners(facts, breaches);
  CheckContainers(facts, breaches);
  CheckSlices(facts, breaches);
  return breaches;
}

}  // namespace dra_cpu::testing
