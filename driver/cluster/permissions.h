// What the daemon must be allowed to do. The chart's ClusterRole grants the same.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/base/json.h"
#include "driver/cluster/check.h"
#include "driver/cluster/daemon_settings.h"

namespace dra_cpu::cluster {

struct Permission {
  std::string verb;
  std::string group;
  std::string resource;    // With any subresource, as in "pods/status".
  std::string name;        // Empty for any object.
  bool essential = false;  // Without it, some claims get no CPUs.
};

using Permissions = std::vector<Permission>;

// Asks the API server whether each is granted.
using Reviewer = std::function<absl::StatusOr<std::vector<bool>>(const Permissions&)>;

// A SelfSubjectAccessReview.
Json AccessReview(const Permission& permission);

// A SubjectAccessReview for a service account.
Json AccessReview(const Permission& permission, const std::string& name_space,
                  const std::string& account);

absl::StatusOr<Permissions> MissingPermissions(const DaemonSettings& settings,
                                               const Reviewer& review);

// Fails if `subject` lacks an essential one, and warns of any other.
Check JudgePermissions(std::string_view subject, const absl::StatusOr<Permissions>& missing);

}  // namespace dra_cpu::cluster
