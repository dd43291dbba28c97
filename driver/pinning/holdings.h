// Which container holds which grants.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "driver/pinning/container.h"
#include "driver/state/ledger.h"
#include "driver/state/pod.h"

namespace dra_cpu::pinning {

// Points into a ledger.
struct HeldGrant {
  const state::Claim* claim = nullptr;
  const state::Grant* grant = nullptr;

  friend bool operator==(const HeldGrant&, const HeldGrant&) = default;
};

using Held = std::vector<HeldGrant>;

CpuSet CpusOf(const Held& held);

// Looks up the grants of one ledger, which must outlive it.
class GrantIndex {
 public:
  explicit GrantIndex(const state::Ledger& ledger);

  // The grants that `container` can prove are its own.
  Held HeldBy(const Container& container) const;

  // The grants that a pod's spec gives to one of its containers.
  Held PromisedTo(const state::Pod& pod, const state::PodContainer& container) const;

 private:
  const state::Ledger& ledger_;
  std::unordered_multimap<std::string_view, HeldGrant> by_token_;
  std::unordered_multimap<std::string_view, const state::Claim*> by_name_;
};

}  // namespace dra_cpu::pinning
