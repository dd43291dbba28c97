// The pods behind a name such as deploy/web.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"

namespace dra_cpu::cluster {

struct Workload {
  std::string kind;  // Such as "Deployment", or "Pod".
  std::string name;
  std::vector<std::string> pods;      // Those that are not ready come first.
  std::vector<std::string> failures;  // Why its controller cannot create more.
};

// `reference` is a pod's name, or KIND/NAME with any of kubectl's words for the kind.
absl::StatusOr<Workload> FindWorkload(api::Reader& client, const std::string& name_space,
                                      const std::string& reference);

}  // namespace dra_cpu::cluster
