// What `dra-cpu status` shows.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "driver/base/json.h"
#include "driver/config/config.h"
#include "driver/enforce/report.h"
#include "driver/state/ledger.h"
#include "topology/machine.h"

namespace dra_cpu::cli {

struct NodeStatus {
  std::string node_name;
  bool daemon_running = false;
  Machine machine;
  CpuSet reserved;
  CpuSet floor;
  CpuSet pool;
  state::Ledger ledger;
  std::vector<enforce::ContainerReport> containers;
  std::vector<std::string> notes;  // What the reader should know before trusting the rest.
  Config config;
};

enum class Colour { kOff, kOn };

Json StatusDocument(const NodeStatus& status);

// The picture, its legend and the table of claims.
void PrintStatus(std::ostream& out, const NodeStatus& status, Colour colour);

}  // namespace dra_cpu::cli
