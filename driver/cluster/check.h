// A line of `doctor`, about a node or the cluster.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "driver/base/status.h"

namespace dra_cpu::cluster {

struct Check {
  enum class Result { kOk, kSkipped, kWarning, kFailed };

  // For a check whose facts could not be read. A user may well lack the right to.
  static Check Unread(const char* name, const absl::Status& error) {
    return {name, absl::IsPermissionDenied(error) ? Result::kSkipped : Result::kWarning,
            Message(error)};
  }

  std::string name;
  Result result = Result::kOk;
  std::string detail;  // For a warning or a failure, the cause and the fix.
};

}  // namespace dra_cpu::cluster
