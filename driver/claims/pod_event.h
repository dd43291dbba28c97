#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/state/ledger.h"

namespace dra_cpu::claims {

enum class Severity { kNormal, kWarning };

struct PodEvent {
  state::ObjectRef pod;
  Severity severity = Severity::kWarning;
  std::string reason;
  std::string message;
};

absl::Status PostEvent(api::Client& client, std::string_view node_name, const PodEvent& event);

}  // namespace dra_cpu::claims
