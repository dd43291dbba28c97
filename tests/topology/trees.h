// Small sysfs trees, and what must hold for any machine read from one.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"
#include "topology/machine.h"

namespace dra_cpu::testing {

using Lists = std::vector<std::string>;

inline CpuSet CpusOf(const CpuSet& group) { return group; }
inline CpuSet CpusOf(const Socket& socket) { return socket.cpus; }
inline CpuSet CpusOf(const NumaNode& node) { return node.cpus; }

template <typename Group>
Lists ListsOf(const std::vector<Group>& groups) {
  Lists lists;
  for (const Group& group : groups) lists.push_back(CpusOf(group).ToString());
  return lists;
}

template <typename Group>
void CheckEachCpuIsInOne(const Machine& machine, const std::vector<Group>& groups) {
  CpuSet all;
  int total = 0;
  for (const Group& group : groups) {
    all |= CpusOf(group);
    total += CpusOf(group).size();
  }
  CHECK(all == machine.online);
  CHECK(total == machine.online.size());
}

inline Machine ReadChecked(const std::filesystem::path& root,
                           const MemoryOverrides& overrides = {}) {
  Machine machine = Must(ReadMachine(root, overrides));
  CheckEachCpuIsInOne(machine, machine.sockets);
  CheckEachCpuIsInOne(machine, machine.numa_nodes);
  CheckEachCpuIsInOne(machine, machine.cores);
  CheckEachCpuIsInOne(machine, machine.l3_groups);
  CheckEachCpuIsInOne(machine, machine.core_types);
  return machine;
}

// A regular machine's tree, to be given quirks. Paths are relative to sys/devices/system.
class Host {
 public:
  // CPUs 0-3 and 4-7 are each a socket, a node and an L3 group of two cores.
  Host() : Host({.sockets = 2, .cores_per_l3 = 2, .threads_per_core = 2}) {}
  explicit Host(const Shape& shape) { WriteSysfs(MakeMachine(shape), root()); }

  const std::filesystem::path& root() const { return dir_.path(); }
  Machine Read(const MemoryOverrides& overrides = {}) const {
    return ReadChecked(root(), overrides);
  }

  // A path that starts with a slash is relative to the host root.
  void Put(const std::string& path, const std::string& text) const {
    WriteText(At(path), text + "\n");
  }
  void Remove(const std::string& path) const { std::filesystem::remove_all(At(path)); }
  void Link(const std::string& path, const std::string& target) const {
    std::filesystem::create_directories(At(path).parent_path());
    std::filesystem::create_symlink(At(target).lexically_relative(At(path).parent_path()),
                                    At(path));
  }

  void PutEach(std::string_view cpus, const std::string& file, const std::string& text) const {
    for (const int cpu : Cpus(cpus)) Put(absl::StrFormat("cpu/cpu%d/%s", cpu, file), text);
  }
  void RemoveEach(std::string_view cpus, const std::string& file) const {
    for (const int cpu : Cpus(cpus)) Remove(absl::StrFormat("cpu/cpu%d/%s", cpu, file));
  }
  void PutNode(int id, const std::string& cpus, int kib) const {
    Put(absl::StrFormat("node/node%d/cpulist", id), cpus);
    Put(absl::StrFormat("node/node%d/meminfo", id),
        absl::StrFormat("\nNode %d MemTotal:  %d kB\nNode %d MemFree:  0 kB", id, kib, id));
  }

 private:
  std::filesystem::path At(const std::string& path) const {
    return path.starts_with('/') ? dir_ / path.substr(1) : dir_ / "sys/devices/system" / path;
  }

  TempDir dir_;
};

}  // namespace dra_cpu::testing
