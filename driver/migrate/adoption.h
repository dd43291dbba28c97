// Taking over the claims that dra-driver-cpu prepared. Its CDI specs are its only record of them.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/base/disk.h"
#include "driver/config/paths.h"
#include "driver/ledger/layout.h"

namespace dra_cpu::migrate {

struct Adoption {
  std::vector<model::Claim> claims;          // Fixed in place, with their CPUs.
  std::vector<std::filesystem::path> specs;  // The files they were looked for in.
};

// Finds its grants whose claims are still allocated on this node. The API server is asked only if
// there is any such spec.
absl::StatusOr<Adoption> FindAdoptable(api::Client& client, const Paths& paths,
                                       const Machine& machine, std::string_view node_name);

// Once `ledger` has the claims and their specs are rewritten, removes the old files. A CDI id that
// two files define cannot be resolved.
absl::Status RemoveSuperseded(Disk& disk, const Paths& paths, const Adoption& adoption,
                              const model::Ledger& ledger);

}  // namespace dra_cpu::migrate
