#include <unistd.h>

#include <array>
#include <climits>

#include "absl/strings/ascii.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/publish/slices/external.h"
#include "driver/publish/slices/order.h"
#include "driver/publish/slices/pool.h"

namespace dra_cpu::cli {
namespace {

// The name that the kubelet would give this node by default.
std::string Hostname() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  const std::string lower = absl::AsciiStrToLower(name.data());
  return slices::CheckNodeName(lower).ok() ? lower : "localhost";
}

void PrintDevices(std::ostream& out, const Json& slices) {
  std::vector<std::vector<std::string>> rows = {
      {"DEVICE", "LEVEL", "CAPACITY", "SOCKET", "NUMA NODE", "SLICE"}};
  for (const Json& slice : slices) {
    for (const Json& device : At(slice, "spec", "devices")) {
      const auto id = [&](const char* attribute) {
        const std::optional<int64_t> value = IntegerAt(device, "attributes", attribute, "int");
        return value ? std::to_string(*value) : "-";
      };
      const std::string level = TextAt(device, "attributes", "dra.cpu/level", "string");
      rows.push_back({TextAt(device, "name"), level.empty() ? "-" : level,
                      TextAt(device, "capacity", kCpuCapacity, "value"), id("dra.cpu/socketID"),
                      id("dra.cpu/numaNode"), TextAt(slice, "metadata", "name")});
    }
  }
  PrintTable(out, rows);
}

}  // namespace

absl::Status SlicesCommand(const Arguments& arguments, std::ostream& out) {
  ASSIGN_OR_RETURN(Config config, LoadConfig(arguments.config));
  config.tuning = arguments.tuning;
  std::string node_name = NodeName(arguments, config);
  if (node_name.empty()) node_name = Hostname();
  RETURN_IF_ERROR(slices::CheckNodeName(node_name));
  ASSIGN_OR_RETURN(Machine machine, ReadMachine(arguments.paths.host_root, config.memory_nodes));
  ledger::Snapshot idle;
  ASSIGN_OR_RETURN(idle.layout, ledger::MakeLayout(std::move(machine), config));

  slices::Devices devices = slices::MakeDevices(
      idle, {arguments.list_attributes, config.publish_node_allocatable_mapping});
  slices::OrderDevices(idle, devices.cpus);
  RETURN_IF_ERROR(slices::CheckCpuListsFit(devices.cpus));
  const std::set<std::string> notes = devices.notes;
  const Json list = {{"apiVersion", "v1"},
                     {"kind", "List"},
                     {"items", slices::MakeSlices(std::move(devices), node_name)}};
  Print(out, arguments.format, list, [&] {
    PrintDevices(out, list["items"]);
    for (const std::string& note : notes) out << "\nNote: " << note << ".\n";
  });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
