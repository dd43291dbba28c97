#pragma once

#include <optional>

#include "driver/enforce/host/mask_enforcer.h"
#include "driver/enforce/host/systemd.h"

namespace dra_cpu::host {

// Steers the host's processes, through the AllowedCPUs of each top-level unit that holds no pods.
// It asks systemd, which would overwrite what was only written to the cgroup.
class HostSlices : public MaskEnforcer {
 public:
  explicit HostSlices(const Host& host) : MaskEnforcer(host, "host-slices") {}

 private:
  std::string_view subject() const override { return "the host's processes"; }
  absl::StatusOr<std::vector<Mask>> List(const Wanted& wanted, model::Findings& findings) override;
  absl::Status Set(const std::string& key, const CpuSet& cpus) override;

  std::optional<Systemd> systemd_;  // Connected anew by each List().
  CpuSet possible_;
};

}  // namespace dra_cpu::host
