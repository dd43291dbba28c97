#include "driver/migrate/adoption.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <set>

#include "driver/api/claim_object.h"
#include "driver/api/collection.h"
#include "driver/base/names.h"
#include "driver/base/quantity.h"
#include "driver/base/status.h"
#include "driver/ledger/claim_files.h"
#include "driver/ledger/store.h"
#include "driver/ledger/transitions.h"
#include "driver/model/device_name.h"
#include "driver/model/qualified_name.h"

namespace dra_cpu::migrate {
namespace {

void CollectGrants(const cdi::Spec& spec, std::map<std::string, CpuSet>& cpus_by_uid) {
  const std::string_view prefix = ledger::kAdoptedDevicePrefix;
  for (const cdi::Device& device : spec.devices) {
    if (!device.name.starts_with(prefix)) continue;
    const std::string uid = device.name.substr(prefix.size());
    const auto variable = device.env.find(kClaimVariablePrefix + uid);
    const CpuSet cpus = variable == device.env.end()
                            ? CpuSet()
                            : CpuSet::Parse(variable->second).value_or(CpuSet());
    if (cpus.empty()) {
      spdlog::warn("cannot adopt claim {}: its CDI spec names no CPUs; recreate its pod", uid);
    } else {
      cpus_by_uid[uid] = cpus;
    }
  }
}

CpuSet CpusOfGroup(const Machine& machine, const allocator::GroupId& group) {
  if (group.level == allocator::Level::kMachine) return machine.online;
  if (group.level == allocator::Level::kNuma) {
    const auto node = std::ranges::find(machine.numa_nodes, group.id, &NumaNode::id);
    return node == machine.numa_nodes.end() ? CpuSet() : node->cpus;
  }
  const auto socket = std::ranges::find(machine.sockets, group.id, &Socket::id);
  return socket == machine.sockets.end() ? CpuSet() : socket->cpus;
}

// Moves up to `count` CPUs that lie in `within` out of `cpus`.
CpuSet TakeCpus(CpuSet& cpus, const CpuSet& within, int64_t count) {
  CpuSet taken;
  for (const int cpu : cpus& within) {
    if (taken.size() < count) taken.Add(cpu);
  }
  cpus -= taken;
  return taken;
}

model::Grant AdoptedGrant(const Json& result) {
  return {.request = TextAt(result, "request"),
          .pool = TextAt(result, "pool"),
          .holding = {.movable = false},
          .options = {.sharing = model::Sharing::kNever}};
}

// Its spec has one cpuset for the whole claim, so this deals the CPUs out to the results. Those
// that lie in no allocated device of ours, as in its one-device-per-CPU mode, make one grant on the
// machine for each request. Such a grant has no share id: the scheduler does not count it there.
model::Claim AdoptedClaim(const Json& object, CpuSet cpus, const Machine& machine) {
  model::Claim claim = api::Identify(object);
  claim.adopted = true;
  std::vector<std::pair<const Json*, int64_t>> shortfalls;
  for (const Json& result : api::ResultsOf(object)) {
    if (!api::TakesCpus(result)) continue;
    int64_t count = MilliOf(model::QualifiedMember(At(result, "consumedCapacity"), kCpuCapacity))
                        .value_or(1000) /
                    1000;
    if (const auto group = model::ParseDeviceName(TextAt(result, "device"))) {
      model::Grant grant = AdoptedGrant(result);
      grant.share_id = TextAt(result, "shareID");
      grant.holding.group = *group;
      grant.holding.cpus = TakeCpus(cpus, CpusOfGroup(machine, *group), count);
      count -= grant.holding.cpus.size();
      if (!grant.holding.cpus.empty()) claim.grants.push_back(std::move(grant));
    }
    shortfalls.emplace_back(&result, count);
  }
  shortfalls.back().second = cpus.size();  // No CPU of the spec may be left over.

  std::map<std::string, model::Grant> uncounted;
  for (const auto& [result, count] : shortfalls) {
    const CpuSet taken = TakeCpus(cpus, cpus, count);
    if (taken.empty()) continue;
    const model::Grant grant = AdoptedGrant(*result);
    uncounted.try_emplace(grant.request, grant).first->second.holding.cpus |= taken;
  }
  for (auto& [request, grant] : uncounted) claim.grants.push_back(std::move(grant));
  ledger::IssueTokens(claim);
  return claim;
}

}  // namespace

absl::StatusOr<Adoption> FindAdoptable(api::Client& client, const Paths& paths,
                                       const Machine& machine, std::string_view node_name) {
  Adoption adoption;
  std::map<std::string, CpuSet> cpus_by_uid;
  ASSIGN_OR_RETURN(const auto specs,
                   ledger::ReadCpuSpecs(paths.cdi_dir, ledger::SpecFiles::kAdoptable));
  for (const auto& [path, spec] : specs) {
    if (spec.kind != ledger::kAdoptedCdiKind || ledger::ClaimInSpec(spec)) continue;
    adoption.specs.push_back(path);
    CollectGrants(spec, cpus_by_uid);
  }
  if (cpus_by_uid.empty()) return adoption;

  // A spec gives only the UID, by which a claim cannot be looked up.
  ASSIGN_OR_RETURN(const api::Listing all,
                   api::List(client, std::string(kResourceApi) + "/resourceclaims"));
  for (const Json& object : all.items) {
    const auto granted = cpus_by_uid.find(TextAt(object, "metadata", "uid"));
    if (granted == cpus_by_uid.end() || !api::TakesCpusOn(object, node_name)) continue;
    model::Claim claim = AdoptedClaim(object, granted->second, machine);
    if (!model::CheckNames(claim).ok()) continue;
    spdlog::info("adopting claim {} on CPUs {} from dra-driver-cpu", claim.ref.ToString(),
                 granted->second.ToString());
    adoption.claims.push_back(std::move(claim));
    cpus_by_uid.erase(granted);
  }
  for (const auto& [uid, cpus] : cpus_by_uid) {
    spdlog::info("not adopting claim {}: it is no longer allocated on this node", uid);
  }
  return adoption;
}

absl::Status RemoveSuperseded(Disk& disk, const Paths& paths, const Adoption& adoption,
                              const model::Ledger& ledger) {
  std::set<std::filesystem::path> current;
  for (const auto& [uid, claim] : ledger) current.insert(ledger::SpecPath(paths, *claim));
  absl::Status status;
  for (const std::filesystem::path& path : adoption.specs) {
    if (!current.contains(path)) status.Update(disk.Remove(path));
  }
  return status;
}

}  // namespace dra_cpu::migrate
