#pragma once

#include "driver/tuning/mask_enforcer.h"

namespace dra_cpu::tuning {

// Steers the kernel's unbound work, such as writeback.
class Workqueues : public MaskEnforcer {
 public:
  explicit Workqueues(const Host& host) : MaskEnforcer(host, "workqueues") {}

  std::string_view task() const override { return "steering workqueues"; }

 private:
  std::string_view subject() const override { return "unbound workqueues"; }
  absl::StatusOr<std::vector<Mask>> List(const Wanted& wanted, Shortfalls& shortfalls) override;
  absl::Status Set(const std::string& key, const CpuSet& cpus) override;
};

}  // namespace dra_cpu::tuning
