#include "driver/model/device_name.h"

#include <charconv>

#include "absl/strings/str_format.h"

namespace dra_cpu::model {

using allocator::GroupId;
using allocator::Level;

std::string_view LevelName(Level level) {
  return level == Level::kMachine ? "machine" : level == Level::kSocket ? "socket" : "numa";
}

std::string DeviceName(const GroupId& group) {
  if (group.level == Level::kMachine) return "cpudevmachine";
  return absl::StrFormat("cpudev%s%03d", LevelName(group.level), group.id);
}

std::optional<GroupId> ParseDeviceName(std::string_view name) {
  int id = 0;
  if (const size_t digits = name.find_first_of("0123456789"); digits != std::string_view::npos) {
    std::from_chars(name.data() + digits, name.data() + name.size(), id);
  }
  for (const Level level : {Level::kNuma, Level::kSocket, Level::kMachine}) {
    if (DeviceName({level, id}) == name) return GroupId{level, id};
  }
  return std::nullopt;
}

}  // namespace dra_cpu::model
