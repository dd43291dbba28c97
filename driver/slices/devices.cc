#include "driver/slices/devices.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/base/names.h"
#include "driver/slices/budgets.h"
#include "driver/state/device_identity.h"
#include "driver/state/device_name.h"

namespace dra_cpu::slices {
namespace {

// The API's limits for one device. Its one capacity counts against the first.
constexpr size_t kMaxAttributes = 32 - 1;
constexpr size_t kMaxAttributeValues = 48;
constexpr size_t kMaxStringSize = 64;

constexpr char kPcieRoot[] = "resource.kubernetes.io/pcieRoot";
constexpr char kBudgetGroup[] = "dra.cpu/budgetGroup";

// The server refuses a range whose min + step exceeds the capacity, and a listed value that does.
Json RequestPolicy(int capacity, int step) {
  const std::string one_step = std::to_string(step);
  Json policy = {{"default", one_step}};
  if (capacity >= 2 * step) {
    policy["validRange"] = {{"min", one_step}, {"step", one_step}};
  } else if (capacity >= step) {
    policy["validValues"] = Json::array({one_step});
  }
  return policy;
}

Json SharedDevice(std::string name, Json attributes, int capacity, int step) {
  Json device;
  device["name"] = std::move(name);
  device["allowMultipleAllocations"] = true;
  device["attributes"] = std::move(attributes);
  device["capacity"][kCpuCapacity] = {{"value", std::to_string(capacity)},
                                      {"requestPolicy", RequestPolicy(capacity, step)}};
  return device;
}

// Takes `room` attributes at most. Where the whole mask would not fit, its zero words are left out,
// and where that is not enough, all of it.
Json MaskAttributes(const CpuSet& cpus, int width, size_t room, std::set<std::string>& notes) {
  std::string digits = cpus.ToMask(width).substr(2);
  const bool sparse = digits.size() > room * kMaxStringSize;
  Json words = Json::object();
  for (int index = 0; !digits.empty(); ++index) {
    const size_t start = digits.size() - std::min(digits.size(), kMaxStringSize);
    if (!sparse || digits.find_first_not_of('0', start) != std::string::npos) {
      words[absl::StrFormat("dra.cpu/cpuMask%d", index)]["string"] = digits.substr(start);
    }
    digits.resize(start);
  }
  if (sparse) {
    notes.insert(
        "this machine's CPU masks exceed a device's attributes: zero words are left out, "
        "and the widest devices may have no mask");
  }
  return words.size() <= room ? words : Json::object();
}

void AddPcieRoots(const Machine& machine, const CpuSet& grantable, const Features& features,
                  Json& attributes, std::set<std::string>& notes) {
  std::set<std::string> roots;
  for (const Socket& socket : machine.sockets) {
    if (!socket.cpus.Intersects(grantable)) continue;
    roots.insert(socket.pcie_roots.begin(), socket.pcie_roots.end());
  }
  if (roots.empty()) return;
  if (features.list_attributes && attributes.size() + roots.size() <= kMaxAttributeValues) {
    attributes[kPcieRoot]["strings"] = roots;
  } else if (roots.size() == 1) {
    attributes[kPcieRoot]["string"] = *roots.begin();
  } else {
    notes.insert(absl::StrFormat(
        "devices with several PCIe roots have no %s: %s; match on numaNode instead", kPcieRoot,
        features.list_attributes ? "the list would exceed the API's limit"
                                 : "that needs the DRAListTypeAttributes feature gate"));
  }
}

// KEP-5517 renamed the field after 1.36. Each version drops the one that it does not know.
void AddNodeAllocatableMapping(Json& device) {
  device["nodeAllocatableResourceMappings"]["cpu"]["capacityKey"] = kCpuCapacity;
  device["nodeAllocatableResources"]["cpu"]["mapping"] = {{"capacityKey", kCpuCapacity},
                                                          {"capacityMultiplier", "1"}};
}

std::vector<Json> BudgetDevices(const std::vector<BudgetGroup>& groups, int grantable, int step) {
  const auto budget = [&](std::string name, const char* level, int cpus) {
    return SharedDevice(std::move(name), {{"dra.cpu/level", {{"string", level}}}},
                        cpus - cpus % step, step);
  };
  // No class selects the anchor: Kubernetes 1.34 needs a first device that never fills.
  std::vector<Json> devices;
  devices.push_back(budget("budgetanchor", "anchor", grantable));
  devices.push_back(budget("budgetmachine", "machine-budget", grantable));
  for (const BudgetGroup& group : groups) {
    devices.push_back(
        budget(absl::StrFormat("budgetgroup%03d", group.id), "group-budget", group.grantable));
    devices.back()["attributes"][kBudgetGroup]["int"] = group.id;
  }
  return devices;
}

}  // namespace

Devices MakeDevices(const state::Snapshot& snapshot, const Features& features) {
  const Machine& machine = snapshot.layout->machine;
  const allocator::Allocator& allocator = snapshot.layout->allocator;
  const std::vector<allocator::Group>& groups = allocator.groups();
  const std::vector<allocator::Capacity> capacities = allocator.Capacities(Holdings(snapshot));
  const std::vector<BudgetGroup> budgets = BudgetGroups(groups);
  const int threads_per_core = ThreadsPerCore(machine);

  Devices devices{.budgets =
                      BudgetDevices(budgets, groups.front().grantable.size(), allocator.step())};
  if (std::string warning = LayoutWarning(*snapshot.layout); !warning.empty()) {
    devices.notes.insert(std::move(warning));
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    const allocator::Group& group = groups[i];
    Json attributes = state::IdentityAttributes(machine, group.id);
    attributes["dra.cpu/numCPUs"]["int"] = group.grantable.size();
    attributes["dra.cpu/smtEnabled"]["bool"] = threads_per_core > 1;
    attributes["dra.cpu/threadsPerCore"]["int"] = threads_per_core;
    for (const BudgetGroup& budget : budgets) {
      if (group.id.level != allocator::Level::kMachine && budget.cpus.Intersects(group.cpus)) {
        attributes[kBudgetGroup]["int"] = budget.id;
      }
    }
    const size_t room = kMaxAttributes - attributes.size() - 1;  // One is kept for the PCIe roots.
    attributes.update(MaskAttributes(group.cpus, machine.mask_width, room, devices.notes));
    AddPcieRoots(machine, group.grantable, features, attributes, devices.notes);

    devices.cpus.push_back(SharedDevice(state::DeviceName(group.id), std::move(attributes),
                                        capacities[i].held + capacities[i].headroom,
                                        allocator.step()));
    if (features.node_allocatable_mapping) AddNodeAllocatableMapping(devices.cpus.back());
  }
  return devices;
}

}  // namespace dra_cpu::slices
