#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "driver/enforce/host/host_enforcer.h"

namespace dra_cpu::host {

// Bans the quiet CPUs in irqbalance, which would otherwise move interrupts back onto them. A ban
// replaces the administrator's, so that is read once and sent along. A new irqbalance knows no ban,
// and is recognized by its new socket.
class Irqbalance : public HostEnforcer {
 public:
  explicit Irqbalance(const Host& host) : HostEnforcer(host, "irqbalance") {}

 private:
  struct Instance {
    // Outlives the journal's entry, as irqbalance reports a lifted ban until its next scan.
    std::optional<CpuSet> own_ban;
    std::optional<CpuSet> told;  // The quiet CPUs when it was last told.
  };

  model::Findings Apply(const Wanted& wanted) override;
  absl::Status TellAll(const CpuSet& quiet);
  absl::Status Tell(const std::filesystem::path& socket, const CpuSet& quiet);

  std::map<std::string, Instance> instances_;  // By the name of the socket.
};

}  // namespace dra_cpu::host
