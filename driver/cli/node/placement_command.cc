#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/config/config.h"
#include "topology/locality.h"

namespace dra_cpu::cli {

absl::Status PlacementCommand(const Arguments& arguments, std::ostream& out) {
  const std::filesystem::path& host_root = arguments.paths.host_root;
  ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments.config));
  ASSIGN_OR_RETURN(const Machine machine, ReadMachine(host_root, config.memory_nodes));
  ASSIGN_OR_RETURN(const Locality locality, LocateDevice(host_root, machine, arguments.operand));

  const std::string mask = locality.cpus.ToMask(machine.mask_width);
  const std::optional<int>& node = locality.numa_node;
  const std::string& root = locality.pcie_root;
  const Json document = {{"device", arguments.operand},
                         {"cpus", locality.cpus.ToString()},
                         {"mask", mask},
                         {"numaNode", node ? Json(*node) : Json()},
                         {"pcieRoot", root.empty() ? Json() : Json(root)}};
  Print(out, arguments.format, document, [&] {
    PrintTable(out,
               {{"Device:", arguments.operand},
                {"CPUs:", locality.cpus.ToString()},
                {"Mask:", mask},
                {"NUMA node:", node ? std::to_string(*node) : "none: it is as near to several"},
                {"PCIe root:", root.empty() ? "none" : root}});
  });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
