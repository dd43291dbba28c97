#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "allocator/types.h"

namespace dra_cpu::model {

// "cpudevmachine", "cpudevsocket000" or "cpudevnuma000".
std::string DeviceName(const allocator::GroupId& group);
std::optional<allocator::GroupId> ParseDeviceName(std::string_view name);

// "machine", "socket" or "numa".
std::string_view LevelName(allocator::Level level);

// Whether a device only counts CPUs for the scheduler, and stands for none.
inline bool IsBudgetDevice(std::string_view name) { return name.starts_with("budget"); }

}  // namespace dra_cpu::model
