#include "driver/prepare/parameters.h"

#include <algorithm>
#include <utility>

#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::prepare {
namespace {

using model::ClaimOptions;
using model::IsBlank;

// Each of a claim's 32 results reads its entries anew, and a range costs as much as it is wide.
constexpr size_t kMaxParameterBytes = size_t{64} << 10;

absl::Status ApplyEntry(const Json& parameters, ClaimOptions& to) {
  if (IsBlank(parameters)) return absl::OkStatus();
  if (!parameters.is_object()) return Invalid("they must be a mapping that holds cpuConfig");
  for (const auto& [key, value] : parameters.items()) {
    if (key == "cpuConfig") {
      RETURN_IF_ERROR(ApplyCpuConfig(value, to));
    } else if (key != "apiVersion") {
      return Invalid(
          "unknown key \"%.80s\"; only apiVersion and cpuConfig go here, and the "
          "options go under cpuConfig",
          key);
    } else if (!IsBlank(value) && model::Spelling(value) != "v1alpha1") {
      return Invalid("apiVersion %.80s is not known; use v1alpha1", Dump(value));
    }
  }
  return absl::OkStatus();
}

bool IsOurs(const Json& entry) { return TextAt(entry, "opaque", "driver") == kDriverName; }

}  // namespace

bool AppliesTo(const Json& entry, std::string_view request) {
  const Json& requests = At(entry, "requests");
  const std::string_view parent = request.substr(0, request.find('/'));
  return requests.empty() || std::ranges::any_of(requests, [&](const Json& name) {
           return TextAt(name) == request || TextAt(name) == parent;
         });
}

absl::Status CheckParameterSize(const Json& configs) {
  size_t bytes = 0;
  for (const Json& entry : configs) {
    if (IsOurs(entry)) bytes += Dump(At(entry, "opaque", "parameters")).size();
  }
  if (bytes <= kMaxParameterBytes) return absl::OkStatus();
  return Invalid(
      "its parameters for %s take %d bytes, over the limit of %d KiB; remove repeated entries, and "
      "write each cpuset as ranges",
      kDriverName, bytes, kMaxParameterBytes >> 10);
}

absl::StatusOr<model::ClaimOptions> ParametersFor(const Json& configs, std::string_view request) {
  ClaimOptions parameters;
  for (const bool from_class : {true, false}) {
    for (const Json& entry : configs) {
      if ((TextAt(entry, "source") == "FromClass") != from_class) continue;
      if (!IsOurs(entry) || !AppliesTo(entry, request)) continue;
      RETURN_IF_ERROR(Within(from_class ? "the DeviceClass's parameters" : "the claim's parameters",
                             ApplyEntry(At(entry, "opaque", "parameters"), parameters)));
    }
  }
  if (parameters.cpuset && parameters.spread == allocator::Spread::kNuma) {
    return Invalid("`cpuset` names the CPUs, so `spread: numa` cannot choose them; remove one");
  }
  if (parameters.lend && parameters.tuning.quiet) {
    return Invalid(
        "`quiet: true` keeps others off the CPUs, so `lend: true` cannot apply; remove one");
  }
  return parameters;
}

}  // namespace dra_cpu::prepare
