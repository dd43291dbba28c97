#include "driver/publish/slices/external.h"

#include <map>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/base/names.h"
#include "driver/model/device_identity.h"
#include "driver/model/device_name.h"
#include "driver/publish/slices/devices.h"

namespace dra_cpu::slices {
namespace {

constexpr char kCpuIds[] = "dra.cpu/cpuIDs";
constexpr char kSmtLayout[] = "dra.cpu/smtLayout";

// Sibling pairs by the distance between their ids, then the CPUs that are in no pair. Cores {0},
// {1, 3} and {2, 4} give "1-4>2;0". The format has no way to write a core of more threads.
std::string SmtLayout(const Machine& machine) {
  std::map<int, CpuSet> pairs_by_distance;
  CpuSet unpaired = machine.online;
  for (const CpuSet& core : machine.cores) {
    if (core.size() != 2) continue;
    pairs_by_distance[core.back() - core.front()] |= core;
    unpaired -= core;
  }
  std::vector<std::string> entries;
  entries.reserve(pairs_by_distance.size() + 1);
  for (const auto& [distance, cpus] : pairs_by_distance) {
    entries.push_back(absl::StrFormat("%s>%d", cpus.ToString(), distance));
  }
  if (!unpaired.empty()) entries.push_back(unpaired.ToString());
  return absl::StrJoin(entries, ";");
}

}  // namespace

Json ExternalDevice(const Machine& machine, const allocator::Group& group) {
  Json device;
  device["name"] = model::DeviceName(group.id);
  device["allowMultipleAllocations"] = true;
  device["capacity"][kCpuCapacity]["value"] = std::to_string(group.grantable.size());
  Json& attributes = device["attributes"] = model::IdentityAttributes(machine, group.id);
  attributes.erase("dra.cpu/level");
  attributes["dra.cpu/numCPUs"]["int"] = group.grantable.size();
  attributes["dra.cpu/smtEnabled"]["bool"] = ThreadsPerCore(machine) > 1;
  attributes[kCpuIds]["string"] = group.grantable.ToString();
  attributes[kSmtLayout]["string"] = SmtLayout(machine);
  return device;
}

absl::Status CheckCpuListsFit(const std::vector<Json>& devices) {
  for (const Json& device : devices) {
    for (const char* attribute : {kCpuIds, kSmtLayout}) {
      const std::string value = TextAt(device, "attributes", attribute, "string");
      if (value.size() <= kMaxStringSize) continue;
      return absl::FailedPreconditionError(absl::StrFormat(
          "allocator: external cannot describe device %s: its %s (%.40s...) has %d characters, and "
          "an attribute holds %d; choose a groupBy, reservedCPUs and online CPUs that leave longer "
          "runs of ids, or remove the allocator key",
          TextAt(device, "name"), attribute, value, value.size(), kMaxStringSize));
    }
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::slices
