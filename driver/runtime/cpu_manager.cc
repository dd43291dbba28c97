#include "driver/runtime/cpu_manager.h"

#include <sys/stat.h>

#include "driver/base/disk.h"
#include "driver/base/json.h"
#include "driver/base/status.h"

namespace dra_cpu::runtime {

absl::Status CheckCpuManagerPolicy(const std::filesystem::path& state_file) {
  // A container that mounts the file keeps seeing it after the kubelet has replaced it.
  if (struct stat file{}; stat(state_file.c_str(), &file) == 0 && file.st_nlink == 0) {
    return absl::NotFoundError(
        state_file.native() +
        " has been replaced since the driver's pod started; restart that pod");
  }
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const absl::StatusOr<std::string> text = ReadFile(state_file, kMaxBytes);
  if (!text.ok()) return absl::NotFoundError(text.status().message());
  const absl::StatusOr<Json> state = ParseJson(*text);
  const std::string policy = state.ok() ? TextAt(*state, "policyName") : "";
  if (policy.empty()) return absl::DataLossError(state_file.native() + " names no policy");
  if (policy == "none") return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the kubelet's CPU manager policy is \"%.40s\", so it would overwrite this driver's cpusets; "
      "drain the node, set `cpuManagerPolicy: none` in the kubelet's configuration, delete %s and "
      "restart the kubelet",
      policy, state_file.native()));
}

}  // namespace dra_cpu::runtime
