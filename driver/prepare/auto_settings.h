#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/config/config.h"
#include "driver/model/options.h"

namespace dra_cpu::prepare {

// What the automatic claims of one namespace ask for.
struct AutoSettings {
  allocator::Level level = allocator::Level::kMachine;
  model::ClaimOptions options;
};

// Whether the node's configuration lists the namespace, or its label opts it in.
absl::StatusOr<bool> IsOptedIn(api::Client& client, const Config& config,
                               const std::string& name_space);

// From the namespace's template dra-cpu-auto, or else the node's configuration, and from the class
// that either names.
absl::StatusOr<AutoSettings> ReadAutoSettings(api::Client& client, const Config& config,
                                              const std::string& name_space);

}  // namespace dra_cpu::prepare
