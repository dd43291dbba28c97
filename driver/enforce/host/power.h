#pragma once

#include <filesystem>

#include "driver/enforce/host/host_enforcer.h"

namespace dra_cpu::host {

// Refuses settings that the kernel does not offer for `cpu`, and names what is missing.
absl::Status CheckPowerSettings(const std::filesystem::path& host_root, int cpu,
                                const model::Tuning& tuning);

// Sets the idle states and the frequency policy of claimed CPUs. The journal has the first value
// that was seen in each file.
class Power : public HostEnforcer {
 public:
  explicit Power(const Host& host) : HostEnforcer(host, "power") {}

 private:
  bool HasWork(const Wanted& wanted) const override;
  model::Findings Apply(const Wanted& wanted) override;
  absl::Status Tune(int cpu, const Wanted& wanted);
};

}  // namespace dra_cpu::host
