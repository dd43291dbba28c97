#pragma once

#include <optional>

#include "allocator/types.h"
#include "driver/base/json.h"
#include "topology/machine.h"

namespace dra_cpu::model {

// The one socket that holds all of a socket's or a NUMA node's CPUs, if there is one.
std::optional<int> SocketOf(const Machine& machine, const allocator::GroupId& group);

// The attributes that say which device this is, in a ResourceSlice's form. Which of them a device
// has depends on its level alone, so a selector within a class never meets a missing one.
Json IdentityAttributes(const Machine& machine, const allocator::GroupId& group);

}  // namespace dra_cpu::model
