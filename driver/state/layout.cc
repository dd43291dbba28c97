#include "driver/state/layout.h"

#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::state {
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

}  // namespace

absl::StatusOr<std::shared_ptr<const Layout>> MakeLayout(Machine machine, const Config& config,
                                                         const CpuSet& held) {
  const CpuSet configured_floor = config.shared_cpus.value_or(CpuSet());
  RETURN_IF_ERROR(CheckCpusExist("reservedCPUs", config.reserved_cpus, machine));
  RETURN_IF_ERROR(CheckCpusExist("sharedCPUs", configured_floor, machine));

  CpuSet unreserved = machine.online - config.reserved_cpus;
  if (unreserved.empty()) {
    if (config.reserved_cpus.Contains(machine.offline)) {
      return Invalid("reservedCPUs (%s) leaves no CPU for containers; reserve fewer",
                     config.reserved_cpus.ToString());
    }
    // Every other CPU has gone offline, and containers must run somewhere.
    unreserved = {machine.online.back()};
  }

  CpuSet floor = configured_floor & unreserved;
  if ((floor - held).empty()) floor |= FallbackFloor(unreserved, machine.isolated, held);
  if (!held.Contains(floor)) floor -= held;

  allocator::Allocator allocator(
      machine, unreserved - floor - configured_floor,
      config.whole_cores ? allocator::Unit::kCore : allocator::Unit::kCpu);
  CpuSet reserved = machine.online - unreserved;
  CpuSet shareable = (unreserved - machine.isolated) | floor;
  return std::make_shared<const Layout>(Layout{.machine = std::move(machine),
                                               .reserved = std::move(reserved),
                                               .floor = std::move(floor),
                                               .shareable = std::move(shareable),
                                               .allocator = std::move(allocator)});
}

std::string LayoutWarning(const Layout& layout) {
  if (!layout.machine.isolated.Contains(layout.shareable)) return "";
  return absl::StrFormat(
      "every container without a claim runs on the isolated CPUs %s, since all others are isolated "
      "or reserved; move the housekeeping CPUs from reservedCPUs to sharedCPUs",
      layout.shareable.ToString());
}

std::vector<allocator::Holding> Holdings(const Snapshot& snapshot) {
  std::vector<allocator::Holding> holdings;
  holdings.reserve(snapshot.ledger.size());
  for (const auto& [uid, claim] : snapshot.ledger) {
    for (const Grant& grant : claim->grants) {
      holdings.push_back(grant.holding);
      holdings.back().movable &= snapshot.moves_allowed;
    }
  }
  return holdings;
}

}  // namespace dra_cpu::state
