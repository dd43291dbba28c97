#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"

namespace dra_cpu {

enum class NodeKind { kCpuMemory, kCpuOnly, kDeviceMemory, kEmpty };

// What the memory of a node without CPUs is. kNone for every other kind of node.
enum class MemorySource { kNone, kGpu, kCxl, kPmem, kSoftReserved, kUnknown };

// The public spellings, such as "cpu-memory" and "soft-reserved".
std::string_view Name(NodeKind kind);
std::string_view Name(MemorySource source);
std::optional<MemorySource> ParseMemorySource(std::string_view name);  // Never gives kNone.

struct NumaNode {
  int id = 0;
  CpuSet cpus;
  std::optional<uint64_t> memory_bytes;  // Unset where sysfs does not say.
  NodeKind kind = NodeKind::kCpuMemory;
  MemorySource memory_source = MemorySource::kNone;
  std::string evidence;          // Why `memory_source` is what it is.
  std::map<int, int> distances;  // By node id.
  CpuSet attached_to;  // For device memory, the nodes with CPUs that sysfs says it hangs off.
  std::map<uint64_t, uint64_t> huge_pages;  // How many, by their size in bytes. Part of its memory.

  // Whether CPUs can be claimed here.
  bool eligible() const { return !cpus.empty(); }

  friend bool operator==(const NumaNode&, const NumaNode&) = default;
};

struct Socket {
  int id = 0;  // The kernel's package id where those are distinct and not negative, else the rank.
  CpuSet cpus;
  std::vector<std::string> pcie_roots;  // Sorted, such as "pci0000:40".

  friend bool operator==(const Socket&, const Socket&) = default;
};

// A machine as plain records. Each online CPU is in exactly one socket, NUMA node, core, L3 group
// and core type, whatever sysfs says, and those hold online CPUs only. A core never spans sockets
// or nodes; beyond that, groups need not nest.
struct Machine {
  CpuSet online;
  CpuSet offline;
  CpuSet isolated;                   // Online CPUs that the kernel keeps out of load balancing.
  CpuSet tickless;                   // Online CPUs that `nohz_full=` frees from the timer tick.
  int mask_width = 0;                // Bits in a CPU mask: the highest present CPU's id, plus one.
  std::vector<Socket> sockets;       // By id.
  std::vector<NumaNode> numa_nodes;  // By id, including nodes without CPUs.
  std::vector<CpuSet> cores;         // By lowest CPU.
  std::vector<CpuSet> l3_groups;     // By lowest CPU.
  std::vector<CpuSet> core_types;    // Fastest first.

  friend bool operator==(const Machine&, const Machine&) = default;
};

// An administrator's word on what the memory of CPU-less nodes is, by node id.
using MemoryOverrides = std::map<int, MemorySource>;

// Reads the machine whose sys/ and proc/ are in `host_root`. Optional files may be missing; a
// malformed required one is an error that names it.
absl::StatusOr<Machine> ReadMachine(const std::filesystem::path& host_root,
                                    const MemoryOverrides& overrides = {});

// Text that changes when CPUs or memory go online or offline, or huge pages come or go. It costs a
// few small reads for each node, so poll it to learn when to call ReadMachine() again.
std::string HotplugFingerprint(const std::filesystem::path& host_root);

// The number of online threads in the widest core.
int ThreadsPerCore(const Machine& machine);

// All online threads of the cores that hold any of `cpus`.
CpuSet WholeCoresOf(const Machine& machine, const CpuSet& cpus);

}  // namespace dra_cpu
