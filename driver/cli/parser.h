#pragma once

#include <optional>
#include <ostream>

#include "driver/cli/command.h"

namespace dra_cpu::cli {

struct NodeCommands {
  Action run;
  Action topology;
  Action slices;
  Action placement;
  Action status;
  Action top;
  Action doctor;
  Action release;
};

// What sets a program apart. Each has the workstation commands.
struct Program {
  bool is_plugin =
      false;  // It takes kubectl's flags, and asks the nodes for status, top and doctor.
  std::function<absl::StatusOr<ClusterAccess>(const Arguments&, std::ostream& err)> connect;
  std::optional<NodeCommands> node_commands;
};

// Runs a command line. Returns the exit status: 0, 1 on failure, or 2 on misuse.
int Run(const Program& program, int argc, const char* const* argv, std::ostream& out,
        std::ostream& err);

}  // namespace dra_cpu::cli
