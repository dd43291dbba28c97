// A refused Prepare ends in one of these and then the fix. `explain` splits the kubelet's Event
// there, also for daemons of earlier releases, so the words must stay as they are.
#pragma once

namespace dra_cpu::state {

inline constexpr char kWaitingCanHelp[] = "waiting can help: ";
inline constexpr char kWaitingWillNotHelp[] = "waiting will not help: ";

}  // namespace dra_cpu::state
