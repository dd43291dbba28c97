// The one answer to "may this holding move?".
#pragma once

#include "allocator/types.h"

namespace dra_cpu::allocator {

enum class MoveReason {
  kMakeRoom,        // For another holding or a request.
  kLeaveOnline,     // To be mended, giving up CPUs that its threads may be running on.
  kReplaceOffline,  // To be mended, giving up only CPUs that are gone anyway.
};

// Programs that pin their own threads are promised that a NUMA node's holding keeps every CPU that
// works, whatever the shape of the machine.
inline bool MayMove(const Holding& holding, MoveReason reason) {
  if (holding.idle && reason != MoveReason::kMakeRoom) return true;
  if (!holding.movable) return false;
  return holding.group.level != Level::kNuma || reason == MoveReason::kReplaceOffline;
}

}  // namespace dra_cpu::allocator
