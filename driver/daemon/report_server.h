#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "driver/daemon/http_server.h"
#include "driver/daemon/report.h"

namespace dra_cpu::daemon {

// Answers FetchReport() until the result is destroyed. The report names every pod on the node, so
// it is kept off the network.
absl::StatusOr<std::unique_ptr<HttpServer>> ServeReport(const std::filesystem::path& socket,
                                                        std::function<Report()> describe);

}  // namespace dra_cpu::daemon
