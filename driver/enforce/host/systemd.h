#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"

struct sd_bus;

namespace dra_cpu::host {

// A connection to the host's systemd. Calls about a unit that does not exist return NotFound.
class Systemd {
 public:
  static absl::StatusOr<Systemd> Connect(const std::filesystem::path& bus_socket);

  // Empty stands for a unit that sets none.
  absl::StatusOr<CpuSet> AllowedCpus(const std::string& unit);

  // Lasts until a reboot.
  absl::Status SetAllowedCpus(const std::string& unit, const CpuSet& cpus);

 private:
  struct Close {
    void operator()(sd_bus* bus) const;
  };

  explicit Systemd(sd_bus* bus) : bus_(bus) {}

  std::unique_ptr<sd_bus, Close> bus_;
};

}  // namespace dra_cpu::host
