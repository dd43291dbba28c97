#include "driver/runtime/cpu_manager.h"

#include <sys/stat.h>

#include "driver/base/disk.h"
#include "driver/base/json.h"
#include "driver/base/status.h"
#include "driver/runtime/pod_resources.h"

namespace dra_cpu::runtime {
namespace {

absl::StatusOr<std::string> ReadPolicy(const Paths& paths) {
  const auto allocatable = PodResources(paths.kubelet_pod_resources(), std::chrono::seconds(1))
                               .Ask(v1::AllocatableResourcesRequest());
  if (allocatable.ok()) return allocatable->cpu_ids().empty() ? "none" : "static";

  // A container that mounts the file keeps seeing it after the kubelet has replaced it.
  const std::filesystem::path state_file = paths.cpu_manager_state();
  if (struct stat file{}; stat(state_file.c_str(), &file) == 0 && file.st_nlink == 0) {
    return absl::NotFoundError("the kubelet does not answer, and has replaced " +
                               state_file.native());
  }
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const absl::StatusOr<std::string> text = ReadFile(state_file, kMaxBytes);
  if (!text.ok()) return absl::NotFoundError(text.status().message());
  const absl::StatusOr<Json> state = ParseJson(*text);
  std::string policy = state.ok() ? TextAt(*state, "policyName") : "";
  if (policy.empty()) return absl::DataLossError(state_file.native() + " names no policy");
  return policy;
}

}  // namespace

absl::Status CheckCpuManagerPolicy(const Paths& paths) {
  ASSIGN_OR_RETURN(const std::string policy, ReadPolicy(paths));
  if (policy == "none") return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the kubelet's CPU manager policy is \"%.40s\", so it pins containers itself; to hand that "
      "over, set `cpuManagerPolicy: none` in the kubelet's configuration, delete %s and restart "
      "the "
      "kubelet",
      policy, paths.cpu_manager_state().native()));
}

}  // namespace dra_cpu::runtime
