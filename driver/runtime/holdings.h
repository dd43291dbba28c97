#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "driver/runtime/container.h"
#include "driver/state/ledger.h"

namespace dra_cpu::runtime {

// Points into the ledger that Holdings was last given.
struct HeldGrant {
  const state::Claim* claim = nullptr;
  const state::Grant* grant = nullptr;

  friend bool operator==(const HeldGrant&, const HeldGrant&) = default;
};

using Held = std::vector<HeldGrant>;

// Which containers hold which grants, and so which CPUs are out of the shared pool.
//
// A claim's CPUs are taken while any of its containers lives. A request that has had no container
// yet is taken as well, since one is on its way: when an init container that held request "a"
// stops, "a" returns to the pool and the application's request "b" stays clear.
class Holdings {
 public:
  // Switches to `ledger`, which must stay alive until the next call returns. Forgets the holders,
  // so Hold() each again, but remembers which requests have had one.
  void Reset(const state::Ledger& ledger);

  // The grants that `container` can prove are its own.
  Held Find(const Container& container) const;

  void Hold(const Held& held);
  void Release(const Held& held);

  const CpuSet& taken() const { return taken_; }

  // Those of claims that have a container now.
  const CpuSet& in_use() const { return in_use_; }

 private:
  struct Use {
    const state::Claim* claim = nullptr;
    int holders = 0;
    std::set<std::string> served;  // The grants that have had a holder.

    CpuSet Taken() const;
  };

  void CountHolder(const HeldGrant& held, int change);
  void Include(const Use& use);

  std::unordered_map<std::string_view, Use> by_uid_;
  std::unordered_multimap<std::string_view, HeldGrant> by_token_;
  CpuSet taken_;
  CpuSet in_use_;
  bool overlapping_ = false;  // Two fixed claims can, if one was adopted. It is then stranded.
};

}  // namespace dra_cpu::runtime
