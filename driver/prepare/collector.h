#pragma once

#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/ledger/writer.h"

namespace dra_cpu::prepare {

// Frees the grants whose claim is gone or no longer allocated here, other than those whose UID is
// `in_use`. Each of the rest costs a call to the API server.
absl::Status CollectAbandoned(api::Client& client, ledger::Writer& writer,
                              const std::set<std::string>& in_use, std::string_view node_name);

}  // namespace dra_cpu::prepare
