#include "topology/pci.h"

#include <charconv>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "topology/locality.h"
#include "topology/readers.h"

namespace dra_cpu::sysfs {
namespace {

// The hexadecimal numbers in `text`, if exactly `separators` stand between them; else none.
std::vector<unsigned> HexFields(std::string_view text, std::string_view separators) {
  std::vector<unsigned> fields(separators.size() + 1);
  const char* next = text.data();
  const char* const end = text.data() + text.size();
  for (size_t i = 0; i < fields.size(); ++i) {
    if (i > 0) {
      if (next == end || *next != separators[i - 1]) return {};
      ++next;
    }
    const auto [stop, error] = std::from_chars(next, end, fields[i], 16);
    if (error != std::errc()) return {};
    next = stop;
  }
  return next == end ? fields : std::vector<unsigned>();
}

bool IsRootName(std::string_view name) {
  return name.starts_with("pci") && !HexFields(name.substr(3), ":").empty();
}

}  // namespace

std::optional<std::string> CanonicalPciAddress(std::string_view text) {
  std::vector<unsigned> fields = HexFields(text, "::.");
  if (fields.empty()) fields = HexFields("0:" + std::string(text), "::.");
  if (fields.empty()) return std::nullopt;
  return absl::StrFormat("%04x:%02x:%02x.%x", fields[0], fields[1], fields[2], fields[3]);
}

std::filesystem::path PcieRootAbove(const std::filesystem::path& path) {
  std::filesystem::path prefix;
  for (const std::filesystem::path& component : path) {
    prefix /= component;
    if (IsRootName(component.native())) return prefix;
  }
  return {};
}

std::map<std::string, std::string> FindPcieRoots(const Tree& tree) {
  std::map<std::string, std::string> roots;
  for (const std::string& name : List(tree.sys + "/devices")) {
    if (IsRootName(name)) roots[name] = absl::StrCat(tree.sys, "/devices/", name);
  }
  // With a device tree or under Hyper-V, roots lie deeper, and only their buses lead to them.
  const std::string buses = tree.sys + "/class/pci_bus/";
  for (const std::string& bus : List(buses)) {
    const std::filesystem::path root = PcieRootAbove(LinkTarget(buses + bus));
    if (!root.empty()) roots.emplace(root.filename(), buses / root);
  }
  return roots;
}

CpuSet ListedLocalCpus(const std::string& device_dir) {
  return ReadHint(device_dir, {{"local_cpulist"}, {"local_cpus", SetFile::kMask}});
}

CpuSet CpusOfDevice(const Machine& machine, const std::string& device_dir) {
  const CpuSet listed = ListedLocalCpus(device_dir) & machine.online;
  const CpuSet near = CpusNearNode(machine, ReadInt(device_dir + "/numa_node").value_or(-1));
  if (near.Intersects(listed)) return near & listed;
  return near.empty() ? listed : near;
}

CpuSet CpusOfRoot(const Machine& machine, const std::string& name, const std::string& root_dir) {
  CpuSet cpus = machine.online & ReadHint(root_dir + "/pci_bus/" + name.substr(3),
                                          {{"cpulistaffinity"}, {"cpuaffinity", SetFile::kMask}});
  if (!cpus.empty()) return cpus;
  for (const std::string& entry : List(root_dir)) {
    if (CanonicalPciAddress(entry))
      cpus = CpusOfDevice(machine, absl::StrCat(root_dir, "/", entry));
    if (!cpus.empty()) return cpus;
  }
  return machine.online;
}

void ReadPcieRoots(const Tree& tree, Machine& machine) {
  for (const auto& [name, dir] : FindPcieRoots(tree)) {
    const CpuSet cpus = CpusOfRoot(machine, name, dir);
    for (Socket& socket : machine.sockets) {
      if (socket.cpus.Intersects(cpus)) socket.pcie_roots.push_back(name);
    }
  }
}

}  // namespace dra_cpu::sysfs
