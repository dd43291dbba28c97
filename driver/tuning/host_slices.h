#pragma once

#include <optional>

#include "driver/tuning/mask_enforcer.h"
#include "driver/tuning/systemd.h"

namespace dra_cpu::tuning {

// Steers the host's processes, through the AllowedCPUs of each top-level unit that holds no pods.
// It asks systemd, which would overwrite what was only written to the cgroup.
class HostSlices : public MaskEnforcer {
 public:
  explicit HostSlices(const Host& host) : MaskEnforcer(host, "host-slices") {}

  std::string_view task() const override { return "steering the host's processes"; }

 private:
  std::string_view subject() const override { return "the host's processes"; }
  absl::StatusOr<std::vector<Mask>> List(const Wanted& wanted, Shortfalls& shortfalls) override;
  absl::Status Set(const std::string& key, const CpuSet& cpus) override;

  std::optional<Systemd> systemd_;  // Connected anew by each List().
  CpuSet possible_;
};

}  // namespace dra_cpu::tuning
