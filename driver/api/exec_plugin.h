#pragma once

#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "driver/api/server_access.h"

namespace dra_cpu::api {

struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  absl::Time expiry = absl::InfiniteFuture();
};

// Runs the plugin with our standard error, and our standard input if it may ask questions.
absl::StatusOr<ExecCredential> RunExecPlugin(const ExecPlugin& plugin, const std::stop_token& stop);

}  // namespace dra_cpu::api
