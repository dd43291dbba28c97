// PCI devices and roots in sysfs. Not installed.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "topology/machine.h"
#include "topology/sysfs.h"

namespace dra_cpu::sysfs {

// The kernel's spelling of a PCI address, whose domain may be missing or, as nvidia-smi prints it,
// longer. Unset if `text` is not an address.
std::optional<std::string> CanonicalPciAddress(std::string_view text);

// `path` up to its first component that names a root, such as "pci0000:40"; empty if none does.
std::filesystem::path PcieRootAbove(const std::filesystem::path& path);

// The folder of each root, by name.
std::map<std::string, std::string> FindPcieRoots(const Tree& tree);

// What a device's folder lists as local, online or not.
CpuSet ListedLocalCpus(const std::string& device_dir);

// The online CPUs next to a device, by its node and its list. Empty if it gives neither.
CpuSet CpusOfDevice(const Machine& machine, const std::string& device_dir);

// The online CPUs next to a root; all of them if sysfs does not say.
CpuSet CpusOfRoot(const Machine& machine, const std::string& name, const std::string& root_dir);

}  // namespace dra_cpu::sysfs
