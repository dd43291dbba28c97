#include "allocator/board.h"

#include <algorithm>

#include "allocator/mobility.h"

namespace dra_cpu::allocator {
namespace {

// Where all cores are alike, asking for the fastest narrows nothing.
CoreType Narrowing(const Model& model, CoreType type) {
  return type == CoreType::kPerformance && model.core_types <= 1 ? CoreType::kAny : type;
}

}  // namespace

Board::Board(const Model& model, std::span<const Holding> holdings,
             std::span<const Request> requests)
    : model_(model),
      holdings_(holdings),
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
  Tenant& tenant =
      tenants_.emplace_back(Tenant{.reach = {.core_type = Narrowing(model_, holding.core_type)},
                                   .isolation = holding.isolation,
                                   .spread = holding.spread,
                                   .preferred = &holding.preferred,
                                   .divided = holding.divided});
  if (group) {
    tenant.reach.group = *group;
    tenant.yields = MayMove(holding, MoveReason::kMakeRoom);
  }
  const bool keeps_to_devices = holding.spread == Spread::kNone || !holding.divided.empty();
  if (keeps_to_devices && holding.preferred.Intersects(holding.cpus)) {
    tenant.aligned_like = FirstToPrefer(holding.preferred, index);
  }
  for (int cpu : holding.cpus) {
    if (group) ++held_[*group];
    if (cpu >= model_.cpu_limit) continue;
    int& owner = first_cpu_owners_[cpu];
    const bool sound = owner == kFree && group && model_.groups[*group].cpus.Contains(cpu);
    owner = sound ? index : kBlocked;
  }
}

int Board::FirstToPrefer(const CpuSet& cpus, int tenant) {
  for (int earlier : first_to_prefer_) {
    if (*tenants_[earlier].preferred == cpus) return earlier;
  }
  return first_to_prefer_.emplace_back(tenant);
}

void Board::AddRequest(const Request& request) {
  if (request.exact) {
    for (int cpu : *request.exact) {
      int& owner = first_cpu_owners_[cpu];
      if (owner == kFree) owner = static_cast<int>(tenants_.size());
    }
  }
  tenants_.push_back({.reach = {.group = *model_.Find(request.group),
                                .isolated_only = request.isolation == Isolation::kRequire,
                                .core_type = Narrowing(model_, request.core_type)},
                      .yields = !request.exact && !NeedsBlocks(model_, request),
                      .isolation = request.isolation,
                      .spread = request.spread,
                      .cache = request.cache,
                      .preferred = &request.preferred,
                      .divided = request.divided,
                      .avoided = request.avoided.empty() ? nullptr : &request.avoided,
                      .tickless = request.tickless});
}

bool Board::IsInside(int slot, const CpuSet& set) const {
  return std::ranges::all_of(cpus(slot), [&](int cpu) { return set.Contains(cpu); });
}

Slots Board::Within(Reach reach) const {
  Slots slots = table_->in_group[reach.group];
  if (reach.isolated_only) {
    std::erase_if(slots, [&](int i) { return slot(i).isolated != Isolated::kYes; });
  }
  if (reach.core_type != CoreType::kAny) {
    std::erase_if(slots, [&](int i) { return slot(i).speed != reach.core_type; });
  }
  if (reach.preferred_by) {
    std::erase_if(slots, [&](int i) { return !IsPreferred(*reach.preferred_by, i); });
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
