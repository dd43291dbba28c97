#include "topology/locality.h"

#include <algorithm>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "topology/numa.h"
#include "topology/pci.h"

namespace dra_cpu {
namespace {

namespace fs = std::filesystem;

// Where `path` leads, relative to sys/; empty if that is nowhere, or outside.
fs::path Resolve(const sysfs::Tree& tree, const fs::path& path) {
  std::error_code missing;
  if (!fs::exists(path, missing)) return {};
  fs::path relative = fs::relative(path, tree.sys, missing);
  return relative.empty() || *relative.begin() == ".." ? fs::path() : relative;
}

// The hardware behind an interface. A bond, bridge or VLAN has that of the interfaces below it.
std::set<fs::path> HardwareOfInterface(const sysfs::Tree& tree, const std::string& name) {
  constexpr std::string_view kLower = "lower_";
  std::set<fs::path> hardware;
  std::set<std::string> seen = {name};
  for (std::vector<std::string> pending = {name}; !pending.empty();) {
    const std::string dir = tree.sys + "/class/net/" + pending.back();
    pending.pop_back();
    if (fs::path device = Resolve(tree, dir + "/device"); !device.empty()) {
      hardware.insert(std::move(device));
      continue;
    }
    for (const std::string& entry : sysfs::List(dir)) {
      if (!entry.starts_with(kLower)) continue;
      const auto [lower, is_new] = seen.insert(entry.substr(kLower.size()));
      if (is_new) pending.push_back(*lower);
    }
  }
  return hardware;
}

absl::StatusOr<std::set<fs::path>> FindHardware(const sysfs::Tree& tree, std::string_view device) {
  if (const std::optional<std::string> address = sysfs::CanonicalPciAddress(device)) {
    const fs::path dir = Resolve(tree, tree.sys + "/bus/pci/devices/" + *address);
    if (!dir.empty()) return std::set<fs::path>{dir};
    return absl::NotFoundError(absl::StrFormat(
        "there is no PCI device %s in %s/bus/pci/devices; `lspci -D` lists the addresses", *address,
        tree.sys));
  }
  const std::vector<std::string> interfaces = sysfs::List(tree.sys + "/class/net");
  if (std::ranges::binary_search(interfaces, device)) {
    return HardwareOfInterface(tree, std::string(device));
  }
  return absl::NotFoundError(absl::StrFormat(
      "\"%s\" is neither a PCI address such as 0000:41:00.0 nor a network interface in "
      "%s/class/net; `lspci -D` and `ip link` list them",
      absl::CHexEscape(std::string(device)), tree.sys));
}

// A virtio or USB device says nothing itself, but the PCI device above it does.
CpuSet CpusAtOrAbove(const sysfs::Tree& tree, const Machine& machine, fs::path dir) {
  for (; !dir.empty(); dir = dir.parent_path()) {
    CpuSet cpus = sysfs::CpusOfDevice(machine, tree.sys / dir);
    if (!cpus.empty()) return cpus;
  }
  return machine.online;
}

}  // namespace

absl::StatusOr<Locality> LocateDevice(const fs::path& host_root, const Machine& machine,
                                      std::string_view device) {
  const sysfs::Tree tree(host_root);
  const absl::StatusOr<std::set<fs::path>> hardware = FindHardware(tree, device);
  if (!hardware.ok()) return hardware.status();

  Locality locality;
  std::set<std::string> roots;
  for (const fs::path& dir : *hardware) {
    locality.cpus |= CpusAtOrAbove(tree, machine, dir);
    roots.insert(sysfs::PcieRootAbove(dir).filename());
  }
  if (locality.cpus.empty()) locality.cpus = machine.online;
  if (roots.size() == 1) locality.pcie_root = *roots.begin();
  const CpuSet nodes = NodesOf(machine, locality.cpus);
  if (nodes.size() == 1) locality.numa_node = nodes.front();
  return locality;
}

absl::StatusOr<CpuSet> CpusNearPcieRoot(const fs::path& host_root, const Machine& machine,
                                        std::string_view root) {
  const sysfs::Tree tree(host_root);
  for (const auto& [name, dir] : sysfs::FindPcieRoots(tree)) {
    if (name == root) return sysfs::CpusOfRoot(machine, name, dir);
  }
  return absl::NotFoundError(
      absl::StrFormat("there is no PCIe root \"%s\" in %s/devices; roots are named like pci0000:40",
                      absl::CHexEscape(std::string(root)), tree.sys));
}

CpuSet CpusNearNode(const Machine& machine, int node) {
  const CpuSet nearest = NearestEligibleNodes(machine, node);
  CpuSet cpus;
  for (const NumaNode& candidate : machine.numa_nodes) {
    if (nearest.Contains(candidate.id)) cpus |= candidate.cpus;
  }
  return cpus;
}

}  // namespace dra_cpu
