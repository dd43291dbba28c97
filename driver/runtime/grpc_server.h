#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server.h>

#include <filesystem>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

namespace dra_cpu::runtime {

// Serves `services`, which must outlive the result, on Unix sockets that it makes in that order.
absl::StatusOr<std::unique_ptr<grpc::Server>> StartGrpcServer(
    const std::vector<std::filesystem::path>& sockets, const std::vector<grpc::Service*>& services);

}  // namespace dra_cpu::runtime
