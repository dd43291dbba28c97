#include "tests/support/machines.h"

#include <fcntl.h>

#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

namespace fs = std::filesystem;

std::vector<CpuSet> Blocks(int total, int width) {
  std::vector<CpuSet> blocks;
  for (int first = 0; first < total; first += width) {
    blocks.push_back(CpuSet::Range(first, first + width - 1));
  }
  return blocks;
}

void WriteList(const fs::path& path, const CpuSet& set) { WriteText(path, set.ToString() + "\n"); }

void WritePerCpu(const fs::path& cpu_dir, const CpuSet& cpus, const std::string& file,
                 const std::string& text) {
  for (const int cpu : cpus) WriteText(cpu_dir / absl::StrCat("cpu", cpu) / file, text + "\n");
}

void WriteCpus(const Machine& machine, const fs::path& dir) {
  WriteList(dir / "present", machine.online | machine.offline);
  WriteList(dir / "isolated", machine.isolated);
  WriteList(dir / "nohz_full", machine.tickless);
  for (const Socket& socket : machine.sockets) {
    WritePerCpu(dir, socket.cpus, "topology/physical_package_id", absl::StrCat(socket.id));
    WritePerCpu(dir, socket.cpus, "topology/package_cpus_list", socket.cpus.ToString());
  }
  for (const CpuSet& core : machine.cores) {
    WritePerCpu(dir, core, "topology/core_cpus_list", core.ToString());
  }
  for (const CpuSet& group : machine.l3_groups) {
    WritePerCpu(dir, group, "cache/index3/level", "3");
    WritePerCpu(dir, group, "cache/index3/shared_cpu_list", group.ToString());
  }
  if (machine.core_types.size() > 1) {
    int capacity = 1024;
    for (const CpuSet& type : machine.core_types) {
      WritePerCpu(dir, type, "cpu_capacity", absl::StrCat(capacity));
      capacity /= 2;
    }
  }
  WriteList(dir / "online", machine.online);
}

void WriteNodes(const Machine& machine, const fs::path& host_root, const fs::path& nodes_dir) {
  CpuSet with_memory;
  for (const NumaNode& node : machine.numa_nodes) {
    if (node.kind == NodeKind::kCpuMemory || node.kind == NodeKind::kDeviceMemory) {
      with_memory.Add(node.id);
    }
    const fs::path dir = nodes_dir / absl::StrCat("node", node.id);
    WriteList(dir / "cpulist", node.cpus);
    if (node.memory_bytes) {
      const uint64_t kib = with_memory.Contains(node.id) ? *node.memory_bytes / 1024 : 0;
      WriteText(dir / "meminfo", absl::StrFormat("Node %d MemTotal: %d kB\n", node.id, kib));
    }
    for (const auto& [bytes, count] : node.huge_pages) {
      WriteText(dir / absl::StrFormat("hugepages/hugepages-%dkB/nr_hugepages", bytes / 1024),
                absl::StrCat(count, "\n"));
    }
    std::vector<int> distances;
    distances.reserve(node.distances.size());
    for (const auto& [id, distance] : node.distances) distances.push_back(distance);
    WriteText(dir / "distance", absl::StrJoin(distances, " ") + "\n");
    if (node.memory_source == MemorySource::kGpu) {
      WriteText(
          host_root / absl::StrFormat("proc/driver/nvidia/gpus/%04x:01:00.0/numa_status", node.id),
          absl::StrFormat("Node: %d\n", node.id));
    }
  }
  WriteList(nodes_dir / "has_memory", with_memory);
}

void WritePcieRoots(const Machine& machine, const fs::path& devices_dir) {
  for (const Socket& socket : machine.sockets) {
    for (const std::string& root : socket.pcie_roots) {
      WriteList(devices_dir / root / "pci_bus" / root.substr(3) / "cpulistaffinity", socket.cpus);
    }
  }
}

}  // namespace

Machine MakeMachine(const Shape& shape) {
  const int per_l3 = shape.cores_per_l3 * shape.threads_per_core;
  const int per_node = per_l3 * shape.l3_per_node;
  const int per_socket = per_node * shape.nodes_per_socket;
  const int total = per_socket * shape.sockets;

  Machine machine{.online = CpuSet::Range(0, total - 1), .mask_width = total};
  machine.cores = Blocks(total, shape.threads_per_core);
  machine.l3_groups = Blocks(total, per_l3);
  machine.core_types = {machine.online};
  for (const CpuSet& cpus : Blocks(total, per_socket)) {
    machine.sockets.push_back({.id = cpus.front() / per_socket, .cpus = cpus});
  }
  for (const CpuSet& cpus : Blocks(total, per_node)) {
    NumaNode node{.id = cpus.front() / per_node, .cpus = cpus, .memory_bytes = uint64_t{16} << 30};
    for (int other = 0; other < total / per_node; ++other) {
      const bool same_socket = other / shape.nodes_per_socket == node.id / shape.nodes_per_socket;
      node.distances[other] = same_socket ? 12 : 32;
    }
    node.distances[node.id] = 10;
    machine.numa_nodes.push_back(std::move(node));
  }
  return machine;
}

// The tree is built aside and swapped in at once, since a daemon under test may be polling it.
void WriteSysfs(const Machine& machine, const fs::path& host_root) {
  const fs::path system = host_root / "sys/devices/system";
  const fs::path staged = host_root / "sys/devices/staged";
  WriteCpus(machine, staged / "cpu");
  WriteNodes(machine, host_root, staged / "node");
  WritePcieRoots(machine, host_root / "sys/devices");
  fs::create_directories(system);
  if (renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, system.c_str(), RENAME_EXCHANGE) != 0) {
    fs::remove_all(system);  // Not every file system can exchange.
    fs::rename(staged, system);
  }
  fs::remove_all(staged);
}

}  // namespace dra_cpu::testing
