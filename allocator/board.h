#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "allocator/model.h"
#include "allocator/types.h"

namespace dra_cpu::allocator {

// Indexes into a SlotTable, in ascending order unless said otherwise.
using Slots = std::vector<int>;

// The slots that a tenant may have.
struct Reach {
  int group = kMachineGroup;
  bool isolated_only = false;
  CoreType core_type = CoreType::kAny;
  std::optional<int> preferred_by;  // Only the slots that this tenant prefers.

  friend auto operator<=>(const Reach&, const Reach&) = default;
};

// A holding or a request.
struct Tenant {
  Reach reach;
  bool yields = false;  // Whether it can be made to trade a slot for another within its reach.
  Isolation isolation = Isolation::kAvoid;
  Spread spread = Spread::kNone;
  Cache cache = Cache::kAny;
  const CpuSet* preferred = nullptr;
  std::span<const Neighbourhood> divided;
  const CpuSet* avoided = nullptr;  // Null if there are none.
  bool tickless = false;

  // Set for a holding that starts with preferred CPUs: the first holding that prefers the same
  // ones, so that all of them can share a Reach.
  std::optional<int> aligned_like;
};

// The scratch copy on which one plan is made: who has each slot, with a journal of the changes.
// Tenants are numbered holdings first, then requests. It must not outlive its arguments.
class Board {
 public:
  // The requests' groups must exist, and their exact CPUs be online.
  Board(const Model& model, std::span<const Holding> holdings,
        std::span<const Request> requests = {});
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;

  const Model& model() const { return model_; }
  std::span<const Holding> holdings() const { return holdings_; }
  int slot_count() const { return static_cast<int>(owners_.size()); }
  const Slot& slot(int index) const { return table_->slots[index]; }
  std::span<const int> cpus(int slot) const {
    const size_t step = model_.step;
    return std::span(table_->cpus).subspan(slot * step, step);
  }

  const Tenant& tenant(int index) const { return tenants_[index]; }
  bool IsRequest(int tenant) const { return tenant >= holding_count_; }
  int TenantOfRequest(int request) const { return holding_count_ + request; }

  // How many CPUs the holdings of a group name.
  int held(int group) const { return held_[group]; }

  int owner(int slot) const { return owners_[slot]; }
  int FirstOwnerOfCpu(int cpu) const { return first_cpu_owners_[cpu]; }

  // Whether this plan gave the slot to its owner, so that taking it back disturbs nobody.
  bool IsTentative(int slot) const { return owners_[slot] != first_owners_[slot]; }

  // Whether the slot has an owner that would trade it.
  bool CanVacate(int slot) const {
    const int tenant = owners_[slot];
    return tenant >= 0 && tenants_[tenant].yields && (moves_allowed_ || IsRequest(tenant));
  }
  void set_moves_allowed(bool allowed) { moves_allowed_ = allowed; }

  // Whether all of a slot's CPUs are among those that `tenant` prefers.
  bool IsPreferred(int tenant, int slot) const {
    return IsInside(slot, *tenants_[tenant].preferred);
  }
  bool IsInside(int slot, const CpuSet& set) const;

  // Whether the slot's owner is a holding that has it for being next to its device.
  bool IsAligned(int slot) const {
    const int tenant = owners_[slot];
    return tenant >= 0 && tenants_[tenant].aligned_like && IsPreferred(tenant, slot);
  }

  // The slots within reach, and those of them that `owner` has.
  Slots Within(Reach reach) const;
  Slots OwnedBy(int owner, Reach reach) const;

  void Assign(int slot, int owner);
  void Assign(const Slots& slots, int owner);

  size_t Checkpoint() const { return journal_.size(); }
  void Rollback(size_t checkpoint);

  // The CPUs that tenants have gained and lost since the start.
  struct Change {
    CpuSet gained;
    CpuSet lost;
  };
  std::map<int, Change> Changes() const;

 private:
  struct Entry {
    int slot;
    int previous_owner;
  };

  void AddHolding(const Holding& holding);
  void AddRequest(const Request& request);
  int FirstToPrefer(const CpuSet& cpus, int tenant);

  const Model& model_;
  std::span<const Holding> holdings_;
  int holding_count_;
  bool moves_allowed_ = true;
  std::vector<Tenant> tenants_;
  std::vector<int> first_to_prefer_;  // One holding for each different set of preferred CPUs.
  std::vector<int> held_;
  std::vector<int> first_cpu_owners_;
  std::optional<SlotTable> repacked_;
  const SlotTable* table_;
  std::vector<int> first_owners_;
  std::vector<int> owners_;
  std::vector<Entry> journal_;
};

// Whether a request needs complete caches, or complete cores where slots are single CPUs.
inline bool NeedsBlocks(const Model& model, const Request& request) {
  return !request.exact && (request.cache == Cache::kWhole ||
                            (request.cores == Cores::kWhole && model.unit == Unit::kCpu));
}

}  // namespace dra_cpu::allocator
