#pragma once

#include "driver/enforce/host/mask_enforcer.h"

namespace dra_cpu::host {

// The CPUs that take a managed interrupt for other cores too. Only the kernel can move those.
CpuSet CpusOfSharedInterrupts(const std::filesystem::path& host_root, const Machine& machine);

// Steers each device interrupt, and the default that new ones get.
class Interrupts : public MaskEnforcer {
 public:
  explicit Interrupts(const Host& host) : MaskEnforcer(host, "interrupts") {}

 private:
  std::string_view subject() const override { return "interrupts"; }
  absl::StatusOr<std::vector<Mask>> List(const Wanted& wanted, model::Findings& findings) override;
  absl::Status Set(const std::string& key, const CpuSet& cpus) override;
};

}  // namespace dra_cpu::host
