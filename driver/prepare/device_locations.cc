#include "driver/prepare/device_locations.h"

#include <algorithm>
#include <limits>
#include <string>

#include "topology/locality.h"

namespace dra_cpu::prepare {
namespace {

// The standard attribute called `id`, else the driver's own; null if there is neither.
const Json& AttributeOf(const Json& device, const std::string& id) {
  const Json& attributes = At(device, "attributes");
  const Json& standard = At(attributes, "resource.kubernetes.io/" + id);
  if (!standard.is_null() || !attributes.is_object()) return standard;
  for (const auto& [name, value] : attributes.items()) {
    if (name == id || name.ends_with("/" + id)) return value;
  }
  return standard;
}

CpuSet NearAddress(const Json& attribute, const Machine& machine,
                   const std::filesystem::path& host_root) {
  if (attribute.is_null()) return {};
  const absl::StatusOr<Locality> locality =
      LocateDevice(host_root, machine, TextAt(attribute, "string"));
  return locality.ok() ? locality->cpus : CpuSet();
}

CpuSet NearNode(const Json& attribute, const Machine& machine) {
  // The list form starts with the device's own node.
  const Json& list = At(attribute, "ints");
  const int64_t node = IntegerAt(list.empty() ? At(attribute, "int") : list.front()).value_or(-1);
  if (node < 0 || node > std::numeric_limits<int>::max()) return {};
  return CpusNearNode(machine, static_cast<int>(node));
}

CpuSet NearRoots(const Json& attribute, const Machine& machine,
                 const std::filesystem::path& host_root) {
  CpuSet cpus;
  for (const Json& root : At(attribute, attribute.contains("strings") ? "strings" : "string")) {
    cpus |= CpusNearPcieRoot(host_root, machine, TextAt(root)).value_or(CpuSet());
  }
  return cpus;
}

CpuSet NearDevice(const Json& device, const Machine& machine,
                  const std::filesystem::path& host_root) {
  // "Next to every CPU" says nothing, so then the next kind of evidence gets its turn.
  const auto tells = [&](const CpuSet& cpus) { return !cpus.empty() && cpus != machine.online; };
  CpuSet cpus = NearAddress(AttributeOf(device, "pciBusID"), machine, host_root);
  if (!tells(cpus)) cpus = NearNode(AttributeOf(device, "numaNode"), machine);
  if (!tells(cpus)) cpus = NearRoots(AttributeOf(device, "pcieRoot"), machine, host_root);
  return tells(cpus) ? cpus : CpuSet();
}

// While a pool is being replaced, the device may be listed twice; the higher generation counts.
const Json* FindDevice(const ForeignDevice& wanted, const std::vector<Json>& slices) {
  const Json* found = nullptr;
  int64_t newest = -1;
  for (const Json& slice : slices) {
    const Json& spec = At(slice, "spec");
    const int64_t generation = IntegerAt(spec, "pool", "generation").value_or(0);
    if (TextAt(spec, "driver") != wanted.driver || TextAt(spec, "pool", "name") != wanted.pool ||
        generation < newest) {
      continue;
    }
    for (const Json& device : At(spec, "devices")) {
      if (TextAt(device, "name") != wanted.name) continue;
      found = &device;
      newest = generation;
    }
  }
  return found;
}

}  // namespace

void AddDevices(const allocator::Neighbourhood& near, Neighbourhoods& all) {
  if (near.cpus.empty()) return;
  const auto known = std::ranges::find(all, near.cpus, &allocator::Neighbourhood::cpus);
  if (known == all.end()) {
    all.push_back(near);
  } else {
    known->devices += near.devices;
  }
}

Neighbourhoods NeighbourhoodsOf(const std::vector<ForeignDevice>& devices,
                                const std::vector<Json>& slices, const Machine& machine,
                                const std::filesystem::path& host_root) {
  Neighbourhoods all;
  for (const ForeignDevice& wanted : devices) {
    const Json* device = FindDevice(wanted, slices);
    if (device != nullptr) AddDevices({NearDevice(*device, machine, host_root)}, all);
  }
  return all;
}

}  // namespace dra_cpu::prepare
