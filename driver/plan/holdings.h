// Which container holds which grants.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "driver/model/claim.h"
#include "driver/model/pod.h"
#include "driver/plan/container.h"

namespace dra_cpu::plan {

// Points into a ledger.
struct HeldGrant {
  const model::Claim* claim = nullptr;
  const model::Grant* grant = nullptr;

  friend bool operator==(const HeldGrant&, const HeldGrant&) = default;
};

using Held = std::vector<HeldGrant>;

CpuSet CpusOf(const Held& held);

// Looks up the grants of one ledger, which must outlive it.
class GrantIndex {
 public:
  explicit GrantIndex(const model::Ledger& ledger);

  // The grants of ResourceClaims that `container` can prove are its own.
  Held HeldBy(const Container& container) const;

  // The automatic claims that a container runs on: its own or, for an init container, those that it
  // borrows, if they are enough. `spec` is null if its pod is not known.
  Held AutomaticOf(const model::ObjectRef& pod, const std::string& container,
                   const model::Pod* spec) const;

  // The grants that a pod's spec gives to one of its containers.
  Held PromisedTo(const model::Pod& pod, const model::PodContainer& container) const;

 private:
  const model::Ledger& ledger_;
  std::unordered_multimap<std::string_view, HeldGrant> by_token_;
  std::unordered_multimap<std::string_view, const model::Claim*> by_name_;
};

// The UIDs of the claims in `held`, sorted.
std::vector<std::string> ClaimUidsOf(const Held& held);

}  // namespace dra_cpu::plan
