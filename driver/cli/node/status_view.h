// What `dra-cpu status` shows.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "driver/base/json.h"
#include "driver/config/config.h"
#include "driver/model/claim.h"
#include "driver/status/node_status.h"
#include "topology/machine.h"

namespace dra_cpu::cli {

struct StatusView {
  std::string node_name;
  bool daemon_running = false;
  Machine machine;
  CpuSet reserved;
  CpuSet floor;
  CpuSet pool;
  model::Ledger ledger;
  std::vector<status::ContainerStatus> containers;
  std::vector<std::string> notes;  // What the reader should know before trusting the rest.
  Config config;
};

enum class Colour { kOff, kOn };

Json StatusDocument(const StatusView& status);

// The picture, its legend and the table of claims.
void PrintStatus(std::ostream& out, const StatusView& status, Colour colour);

}  // namespace dra_cpu::cli
