#include "allocator/board.h"

namespace dra_cpu::allocator {

Board::Board(const Model& model, std::span<const Holding> holdings,
             std::span<const Request> requests)
    : model_(model),
      holding_count_(static_cast<int>(holdings.size())),
      held_(model.groups.size()),
      first_cpu_owners_(model.cpu_limit, kFree),
      table_(&model.idle_slots) {
  tenants_.reserve(holdings.size() + requests.size());
  for (const Holding& holding : holdings) AddHolding(holding);
  for (const Request& request : requests) AddRequest(request);

  if (model.has_narrow_cores) table_ = &repacked_.emplace(PackCores(model, first_cpu_owners_));
  first_owners_.resize(table_->slots.size());
  for (int i = 0; i < std::ssize(first_owners_); ++i) {
    first_owners_[i] = model.step == 1 ? first_cpu_owners_[table_->cpus[i]]
                                       : CommonOwner(cpus(i), first_cpu_owners_);
  }
  owners_ = first_owners_;
}

// A CPU that is named twice, or lies outside its holding's group, stays out of every plan.
void Board::AddHolding(const Holding& holding) {
  const int index = static_cast<int>(tenants_.size());
  const std::optional<int> group = model_.Find(holding.group);
  Tenant& tenant = tenants_.emplace_back(Tenant{.preferred = &holding.preferred});
  if (group) {
    const bool node_inside_socket =
        holding.group.level == Level::kNuma && model_.cells_of[*group].size() == 1;
    tenant.reach.group = *group;
    tenant.yields = holding.movable && !node_inside_socket;
  }
  for (int cpu : holding.cpus) {
    if (group) ++held_[*group];
    if (cpu >= model_.cpu_limit) continue;
    int& owner = first_cpu_owners_[cpu];
    const bool sound = owner == kFree && group && model_.groups[*group].cpus.Contains(cpu);
    owner = sound ? index : kBlocked;
  }
}

void Board::AddRequest(const Request& request) {
  if (request.exact) {
    for (int cpu : *request.exact) {
      int& owner = first_cpu_owners_[cpu];
      if (owner == kFree) owner = static_cast<int>(tenants_.size());
    }
  }
  tenants_.push_back({.reach = {.group = *model_.Find(request.group),
                                .isolated_only = request.isolation == Isolation::kRequire},
                      .yields = !request.exact && !NeedsCoreSearch(model_, request),
                      .isolation = request.isolation,
                      .spread = request.spread,
                      .preferred = &request.preferred});
}

Slots Board::Within(Reach reach) const {
  Slots slots = table_->in_group[reach.group];
  if (reach.isolated_only) {
    std::erase_if(slots, [&](int i) { return slot(i).isolated != Isolated::kYes; });
  }
  return slots;
}

Slots Board::OwnedBy(int owner, Reach reach) const {
  Slots slots = Within(reach);
  std::erase_if(slots, [&](int i) { return owners_[i] != owner; });
  return slots;
}

void Board::Assign(int slot, int owner) {
  journal_.push_back({.slot = slot, .previous_owner = owners_[slot]});
  owners_[slot] = owner;
}

void Board::Assign(const Slots& slots, int owner) {
  for (int slot : slots) Assign(slot, owner);
}

void Board::Rollback(size_t checkpoint) {
  for (; journal_.size() > checkpoint; journal_.pop_back()) {
    owners_[journal_.back().slot] = journal_.back().previous_owner;
  }
}

std::map<int, Board::Change> Board::Changes() const {
  std::map<int, Change> changes;
  for (const Entry& entry : journal_) {
    const int before = first_owners_[entry.slot];
    const int after = owners_[entry.slot];
    if (before == after) continue;
    for (int cpu : cpus(entry.slot)) {
      if (before >= 0) changes[before].lost.Add(cpu);
      if (after >= 0) changes[after].gained.Add(cpu);
    }
  }
  return changes;
}

}  // namespace dra_cpu::allocator
