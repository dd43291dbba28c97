#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "driver/ledger/transitions.h"
#include "driver/model/pod.h"

namespace dra_cpu::prepare {

// Reads another claim in the same namespace, by its name.
using ReadSibling = std::function<absl::StatusOr<ledger::Allocation>(const std::string& name)>;

// Notes in the allocation's grants how much shared CPU their mixed containers request, if those
// have a CPU limit. A container with several claims has that noted in the first of them by name.
absl::Status AskForSharedParts(const model::Pod& pod, const Config& config,
                               const ReadSibling& read_sibling, ledger::Allocation& allocation);

}  // namespace dra_cpu::prepare
