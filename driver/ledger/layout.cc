#include "driver/ledger/layout.h"

#include <utility>

#include "driver/base/status.h"
#include "driver/ledger/cpu_amount.h"

namespace dra_cpu::ledger {
namespace {

absl::Status CheckCpusExist(std::string_view key, const CpuSet& cpus, const Machine& machine) {
  const CpuSet present = machine.online | machine.offline;
  if (present.Contains(cpus)) return absl::OkStatus();
  return Invalid("%s names CPUs %s, but this machine has %s; remove the others", key,
                 (cpus - present).ToString(), present.ToString());
}

CpuSet FallbackFloor(const CpuSet& unreserved, const CpuSet& isolated, const CpuSet& held) {
  for (const CpuSet& candidates :
       {unreserved - isolated - held, unreserved - held, unreserved - isolated}) {
    if (!candidates.empty()) return {candidates.front()};
  }
  return {unreserved.front()};
}

bool AsksForWholeCores(const allocator::Holding& holding) {
  return holding.cores == allocator::Cores::kWhole || holding.cache == allocator::Cache::kWhole;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Layout>> MakeLayout(Machine machine, const Config& config,
                                                         const CpuSet& held,
                                                         const CpuSet& off_limits,
                                                         const CpuSet& shared_parts) {
  const CpuSet listed_floor = config.shared_cpus.value_or(CpuSet());
  RETURN_IF_ERROR(CheckCpusExist("reservedCPUs", config.reserved_cpus, machine));
  RETURN_IF_ERROR(CheckCpusExist("sharedCPUs", listed_floor, machine));

  // The kubelet may be told the reserved CPUs too, so they do not depend on what claims hold.
  const CpuSet for_host = config.reserved_cpus | CpusOfAmount(config.reserved_amount, machine,
                                                              machine.online - listed_floor);
  if (for_host.Contains(machine.online | machine.offline)) {
    return Invalid("reservedCPUs (%s) leaves no CPU for containers; reserve fewer",
                   for_host.ToString());
  }

  const CpuSet allowed =
      off_limits.Contains(machine.online) ? machine.online : machine.online - off_limits;
  CpuSet unreserved = allowed - for_host;
  // Every other CPU is offline or off limits, and containers must run somewhere.
  if (unreserved.empty()) unreserved = {allowed.back()};

  const CpuSet configured_floor = listed_floor | config.kubelet_reserved_cpus |
                                  CpusOfAmount(config.shared_amount, machine, unreserved, held);
  CpuSet floor = configured_floor & unreserved;
  if ((floor - held).empty()) floor |= FallbackFloor(unreserved, machine.isolated, held);
  if (!held.Contains(floor)) floor -= held;
  CpuSet fixed_floor = floor;
  floor |= (shared_parts & unreserved) - machine.isolated - held;

  allocator::Allocator allocator(
      machine, unreserved - floor - configured_floor,
      config.whole_cores ? allocator::Unit::kCore : allocator::Unit::kCpu,
      config.placement == Placement::kSpread ? allocator::Fill::kSpread : allocator::Fill::kPack,
      /*last_resort=*/WholeCoresOf(machine, floor));
  CpuSet reserved = (machine.online & for_host) - unreserved;
  CpuSet disallowed = machine.online - allowed;
  CpuSet shareable = (unreserved - machine.isolated) | floor;
  return std::make_shared<const Layout>(Layout{.machine = std::move(machine),
                                               .reserved = std::move(reserved),
                                               .off_limits = std::move(disallowed),
                                               .floor = std::move(floor),
                                               .fixed_floor = std::move(fixed_floor),
                                               .shareable = std::move(shareable),
                                               .allocator = std::move(allocator),
                                               .config = config});
}

std::string LayoutWarning(const Layout& layout) {
  if (!layout.machine.isolated.Contains(layout.shareable)) return "";
  return absl::StrFormat(
      "every container without a claim runs on the isolated CPUs %s, since all others are isolated "
      "or reserved; move the housekeeping CPUs from reservedCPUs to sharedCPUs",
      layout.shareable.ToString());
}

CpuSet ClaimedCpus(const Machine& machine, const Config& config, const model::Ledger& ledger) {
  CpuSet whole;
  for (const auto& [uid, claim] : ledger) {
    for (const model::Grant& grant : claim->grants) {
      if (config.whole_cores || AsksForWholeCores(grant.holding)) whole |= grant.holding.cpus;
    }
  }
  return model::HeldCpus(ledger) | WholeCoresOf(machine, whole);
}

CpuSet ClaimedCpus(const Snapshot& snapshot) {
  return ClaimedCpus(snapshot.layout->machine, snapshot.layout->config, snapshot.ledger);
}

std::vector<allocator::Holding> Holdings(const Snapshot& snapshot,
                                         const std::set<std::string>& idle) {
  std::vector<allocator::Holding> holdings;
  holdings.reserve(snapshot.ledger.size());
  CpuSet whole;
  for (const auto& [uid, claim] : snapshot.ledger) {
    const bool frozen = !snapshot.moves_allowed || !claim->newer_entry.empty();
    for (const model::Grant& grant : claim->grants) {
      allocator::Holding& holding = holdings.emplace_back(grant.holding);
      holding.idle = !frozen && (holding.movable || grant.movable_when_idle) && idle.contains(uid);
      holding.movable &= !frozen;
      if (AsksForWholeCores(holding) && !holding.idle) whole |= holding.cpus;
    }
  }
  if (whole.empty()) return holdings;
  const CpuSet siblings =
      WholeCoresOf(snapshot.layout->machine, whole) - model::HeldCpus(snapshot.ledger);
  if (!siblings.empty()) {
    holdings.push_back(
        {.group = {allocator::Level::kNuma, -1}, .cpus = siblings, .movable = false});
  }
  return holdings;
}

}  // namespace dra_cpu::ledger
