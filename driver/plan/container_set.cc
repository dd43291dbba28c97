#include "driver/plan/container_set.h"

#include <algorithm>
#include <utility>

namespace dra_cpu::plan {

Container& ContainerSet::Advance(Container container) {
  if (Container* known = Find(container.id)) {
    known->phase = std::max(known->phase, container.phase);
    return *known;
  }
  Container& added = by_id_[container.id];
  return added = std::move(container);
}

Container& ContainerSet::Refresh(Container container) {
  if (Container* known = Find(container.id)) {
    known->stored = container.stored;
    known->resized |=
        std::exchange(known->shares_millis, container.shares_millis) != container.shares_millis;
    if (!container.stored.unlimited) known->limit_millis = container.limit_millis;
  }
  return Advance(std::move(container));
}

void ContainerSet::Remove(std::string_view id) {
  if (const auto known = by_id_.find(id); known != by_id_.end()) by_id_.erase(known);
}

void ContainerSet::RemoveSandbox(std::string_view sandbox_id) {
  std::erase_if(by_id_, [&](const auto& entry) { return entry.second.sandbox_id == sandbox_id; });
}

bool ContainerSet::KeepOnly(const std::set<std::string>& ids) {
  return std::erase_if(by_id_, [&](const auto& entry) { return !ids.contains(entry.first); }) > 0;
}

Container* ContainerSet::Find(std::string_view id) {
  const auto known = by_id_.find(id);
  return known == by_id_.end() ? nullptr : &known->second;
}

std::vector<Container*> ContainerSet::Live() {
  std::vector<Container*> live;
  for (auto& [id, container] : by_id_) {
    if (container.phase != Phase::kStopped) live.push_back(&container);
  }
  return live;
}

}  // namespace dra_cpu::plan
