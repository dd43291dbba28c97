#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/runtime/report.h"
#include "driver/state/keeper.h"

namespace dra_cpu::daemon {

// Frees the grants whose Unprepare was missed: those that no container in `runtime` holds, and
// whose claim is gone or no longer allocated here. Asks the API server only about the former.
absl::Status CollectAbandoned(api::Client& client, state::Keeper& keeper,
                              const runtime::Report& runtime, std::string_view node_name);

}  // namespace dra_cpu::daemon
