#pragma once

#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/state/keeper.h"

namespace dra_cpu::claims {

// Frees the grants whose Unprepare was missed: those whose UID is not `in_use`, and
// whose claim is gone or no longer allocated here. Asks the API server only about the former.
absl::Status CollectAbandoned(api::Client& client, state::Keeper& keeper,
                              const std::set<std::string>& in_use, std::string_view node_name);

}  // namespace dra_cpu::claims
