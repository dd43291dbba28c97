#include "driver/publish/slices/order.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "driver/model/device_name.h"

namespace dra_cpu::slices {

void OrderDevices(const ledger::Snapshot& snapshot, std::vector<Json>& devices) {
  const allocator::Allocator& allocator = snapshot.layout->allocator;
  std::map<std::string, allocator::GroupId> groups;
  for (const allocator::Group& group : allocator.groups()) {
    groups[model::DeviceName(group.id)] = group.id;
  }

  std::vector<allocator::GroupId> offered;
  std::vector<Json*> places;
  for (Json& device : devices) {
    const auto group = groups.find(TextAt(device, "name"));
    if (group == groups.end()) continue;
    offered.push_back(group->second);
    places.push_back(&device);
  }
  const auto at_first_level = [&](allocator::GroupId id) { return id.level == offered[0].level; };
  if (std::ranges::all_of(offered, at_first_level)) return;

  std::map<allocator::GroupId, Json> taken;
  for (size_t i = 0; i < offered.size(); ++i) taken[offered[i]] = std::move(*places[i]);
  const std::vector<allocator::GroupId> order = allocator.Order(Holdings(snapshot), offered);
  for (size_t i = 0; i < order.size(); ++i) *places[i] = std::move(taken[order[i]]);
}

}  // namespace dra_cpu::slices
