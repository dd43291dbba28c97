// Who holds which CPUs. Everything else that the driver writes is computed from this.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "allocator/types.h"
#include "driver/model/memory.h"
#include "driver/model/options.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu::model {

struct ObjectRef {
  std::string name_space;
  std::string name;
  std::string uid;

  std::string ToString() const { return name_space + "/" + name; }

  friend bool operator==(const ObjectRef&, const ObjectRef&) = default;
};

// The shared CPUs that are set aside for a mixed container with a CPU limit. They count as floor.
struct SharedPart {
  int64_t millis = 0;  // What it requests of them.
  CpuSet cpus;

  friend bool operator==(const SharedPart&, const SharedPart&) = default;
};

// The CPUs granted for one allocation result.
struct Grant {
  std::string request;  // "request" or "request/subrequest".
  std::string pool;
  std::string share_id;  // Empty if the result has none.
  allocator::Holding holding;
  ClaimOptions options;  // As KeptByGrant() leaves them.
  Memory memory;         // Of its NUMA node.
  SharedPart shared_part;

  // Of a fixed grant: `holding` has all that was asked, so other CPUs can stand in for lost ones
  // while no container runs. Not so if the request named its CPUs, or was not recorded.
  bool movable_when_idle = false;

  // The secret that CDI injects into the containers that name this request. The grants of one
  // request have the same one.
  std::string token;

  // The part of `request` that containers name.
  std::string top_level_request() const { return request.substr(0, request.find('/')); }

  friend bool operator==(const Grant&, const Grant&) = default;
};

struct Claim {
  ObjectRef ref;
  std::string pod_claim_name;   // Set if it was made from a template.
  std::vector<ObjectRef> pods;  // Those it was reserved for when it was prepared.
  std::vector<Grant> grants;

  // Set for an automatic claim, which is no ResourceClaim: it has one pod and one grant, and
  // belongs to the container of this name.
  std::string container;

  // An automatic claim whose pod has no container yet, so that it can give way. Not stored.
  bool tentative = false;

  // Taken over from dra-driver-cpu. Its older containers have no token: they hold it if they have
  // the claim's variable and their pod is one of `pods`.
  bool adopted = false;

  // Its CDI spec has no mounts, since they would stop one of its containers. NRI adds those that
  // fit.
  bool mounts_left_to_nri = false;

  int generation = 1;  // Rises each time its CPUs move.

  // The stored entry, if it has fields or values that only a newer release knows. Such a claim is
  // never moved, since its constraints are unknown, and is stored again exactly as it came.
  std::string newer_entry;

  bool automatic() const { return !container.empty(); }

  CpuSet cpus() const {
    CpuSet all;
    for (const Grant& grant : grants) all |= grant.holding.cpus;
    return all;
  }

  bool tunes_host() const {
    return std::ranges::any_of(grants,
                               [](const Grant& one) { return !one.options.tuning.empty(); });
  }

  friend bool operator==(const Claim&, const Claim&) = default;
};

// By claim UID. Copies share the claims, and a claim that did not change keeps its address.
using Ledger = std::map<std::string, std::shared_ptr<const Claim>, std::less<>>;

// Names and UIDs end up in paths, CDI ids and variable names, so only those that the API server
// could have issued are let in.
absl::Status CheckNames(const ObjectRef& claim);
absl::Status CheckNames(const Claim& claim);

// The CPUs of a grant that its containers run on.
CpuSet CpusInUse(const Machine& machine, const Grant& grant);

// The rest of its CPUs, which `threads: one` keeps idle.
CpuSet IdleSiblings(const Machine& machine, const Grant& grant);

// All the CPUs that claims hold.
CpuSet HeldCpus(const Ledger& ledger);

// The CPUs of all their shared parts.
CpuSet SharedParts(const Ledger& ledger);

// All CPUs of the NUMA nodes that hold any of `cpus`.
CpuSet WholeNodesOf(const Machine& machine, const CpuSet& cpus);

}  // namespace dra_cpu::model
