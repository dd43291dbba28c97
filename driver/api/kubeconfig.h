#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/server_access.h"

namespace dra_cpu::api {

// Reads `context`, or the current one if that is empty. As with kubectl, the first file to set a
// value or to define a name wins, and the paths in an entry are relative to that entry's file.
absl::StatusOr<ServerAccess> LoadKubeconfig(const std::vector<std::filesystem::path>& paths,
                                            const std::string& context);

}  // namespace dra_cpu::api
