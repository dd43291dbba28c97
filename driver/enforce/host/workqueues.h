#pragma once

#include "driver/enforce/host/mask_enforcer.h"

namespace dra_cpu::host {

// Steers the kernel's unbound work, such as writeback.
class Workqueues : public MaskEnforcer {
 public:
  explicit Workqueues(const Host& host) : MaskEnforcer(host, "workqueues") {}

 private:
  std::string_view subject() const override { return "unbound workqueues"; }
  absl::StatusOr<std::vector<Mask>> List(const Wanted& wanted, model::Findings& findings) override;
  absl::Status Set(const std::string& key, const CpuSet& cpus) override;
};

}  // namespace dra_cpu::host
