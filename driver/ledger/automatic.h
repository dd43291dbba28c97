// How the automatic claims of one pod are granted, resized and ended. Nothing here touches the
// disk.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "driver/ledger/transitions.h"
#include "driver/model/automatic.h"

namespace dra_cpu::ledger {

// By the container's name.
using AutoClaims = std::map<std::string, std::shared_ptr<const model::Claim>>;

AutoClaims AutoClaimsOf(const model::Ledger& ledger, const model::ObjectRef& pod);

// What a pod is to have.
struct PodAllocation {
  model::ObjectRef pod;
  model::Sizes sizes;  // Its claims for other containers end.
  bool tentative = false;

  // Those that are placed anew. Each has one request, of whose group only the level counts: that is
  // the narrowest to try. Any other claim keeps its CPUs, and adds or drops the difference.
  std::vector<Allocation> fresh;
  Promised promised;
};

// Why containers did not get their size, by name.
using Refusals = std::map<std::string, absl::Status>;

// Gives the pod all that there is room for. Its containers share a NUMA node if one has room.
Transition PlanAutoClaims(const Snapshot& now, const PodAllocation& wanted, Refusals& refusals);

// Adds the automatic claim of a container that is already pinned, unless its CPUs are reserved,
// claimed, or all that is left to share.
void AdoptPinned(const Layout& layout, const model::Claim& claim, model::Ledger& ledger);

}  // namespace dra_cpu::ledger
