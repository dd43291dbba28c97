#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/types.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu::allocator {

struct Model;

// Chooses CPUs on one machine. It keeps no grants: every answer is a function of the arguments, and
// equal inputs give equal answers. Cheap to copy, and safe to share between threads.
//
// Holdings may name CPUs that are no longer grantable, and groups that are gone.
class Allocator {
 public:
  // A request gets CPUs of `last_resort` only if its group has too few others free.
  Allocator(const Machine& machine, const CpuSet& grantable, Unit unit, Fill fill = Fill::kPack,
            const CpuSet& last_resort = {});

  // The machine, then the sockets, then the NUMA nodes that have CPUs, each by id.
  const std::vector<Group>& groups() const;

  // Request sizes are multiples of this: 1, or with Unit::kCore the widest core.
  int step() const;

  // Plans all the requests of one claim, moving holdings only where there is no other way.
  // ResourceExhausted: it could fit once holdings end. InvalidArgument: it can never fit here.
  absl::StatusOr<Plan> Place(std::span<const Holding> holdings,
                             std::span<const Request> requests) const;

  // One entry for each of groups().
  std::vector<Capacity> Capacities(std::span<const Holding> holdings) const;

  // Sorts some of groups() for a scheduler that takes the first group of a level with enough
  // headroom: it then causes no move while another group of that level has enough free CPUs.
  // Wider levels come first.
  std::vector<GroupId> Order(std::span<const Holding> holdings,
                             std::span<const GroupId> offered) const;

  // Has no CPUs if the holding still is what it asked for.
  Unmet FindUnmet(const Holding& holding) const;

  // Moves holdings off CPUs that are no longer grantable, in their group or as asked, as far as
  // MayMove() allows. Where two name the same CPU, one that may not move keeps it, else the
  // earlier.
  Repair Mend(std::span<const Holding> holdings) const;

 private:
  std::shared_ptr<const Model> model_;
};

}  // namespace dra_cpu::allocator
