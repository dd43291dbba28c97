#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/api/connect.h"
#include "driver/api/server_access.h"

namespace dra_cpu::api {

// Fails if the credentials are unusable. Makes no request.
absl::StatusOr<std::unique_ptr<Client>> MakeHttpClient(ServerAccess settings,
                                                       const ConnectOptions& options);

}  // namespace dra_cpu::api
