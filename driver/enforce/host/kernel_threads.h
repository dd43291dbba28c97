#pragma once

#include <functional>
#include <utility>

#include "driver/enforce/host/mask_enforcer.h"

namespace dra_cpu::host {

// Steers the kernel threads that are not bound to a CPU. They are in no slice.
class KernelThreads : public MaskEnforcer {
 public:
  using Setter = std::function<absl::Status(int pid, const CpuSet& cpus)>;

  // Without a setter, it only reports that it is not allowed to.
  KernelThreads(const Host& host, Setter set)
      : MaskEnforcer(host, "kernel-threads"), set_(std::move(set)) {}

 private:
  std::string_view subject() const override { return "kernel threads"; }
  absl::StatusOr<std::vector<Mask>> List(const Wanted& wanted, model::Findings& findings) override;
  absl::Status Set(const std::string& key, const CpuSet& cpus) override;

  const Setter set_;
};

}  // namespace dra_cpu::host
