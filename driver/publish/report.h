// What the daemon tells `dra-cpu status` and `dra-cpu doctor`. It names every pod on the node, so
// it goes over a socket that only root can open.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "driver/publish/http_server.h"
#include "driver/status/node_status.h"
#include "driver/usage/usage.h"

namespace dra_cpu::publish {

struct Report {
  std::string version;
  std::string node_name;
  Pinning pinning = Pinning::kNri;
  CpuSet reserved;
  CpuSet floor;
  status::NodeStatus status;  // Without its snapshot.
};

// Answers the two calls below until the result is destroyed.
absl::StatusOr<std::unique_ptr<HttpServer>> ServeReport(
    const std::filesystem::path& socket, std::function<Report()> describe,
    std::function<usage::Usages()> measure = [] { return usage::Usages(); });

// Each returns Unavailable if no daemon answers within a few seconds.
absl::StatusOr<Report> FetchReport(const std::filesystem::path& socket);
absl::StatusOr<usage::Usages> FetchUsage(const std::filesystem::path& socket);

}  // namespace dra_cpu::publish
