// CPUs and how they group. A group is what the kernel lists as a CPU's siblings, never the CPUs
// with equal ids: core ids repeat, package ids can be -1, and caches may have no id at all.
#include <algorithm>
#include <functional>
#include <set>

#include "absl/strings/str_format.h"
#include "topology/readers.h"

namespace dra_cpu::sysfs {
namespace {

constexpr auto kMask = SetFile::kMask;

struct Partition {
  std::vector<CpuSet> groups;
  CpuSet left_out;  // CPUs of which sysfs says nothing usable.
};

// Asks only CPUs that no earlier answer covered, so it reads one file for each group.
absl::StatusOr<Partition> GroupBySiblings(
    const CpuSet& online, const std::function<absl::StatusOr<CpuSet>(int cpu)>& siblings_of) {
  Partition partition{.left_out = online};
  for (const int cpu : online) {
    if (!partition.left_out.Contains(cpu)) continue;
    absl::StatusOr<CpuSet> group = siblings_of(cpu);
    if (!group.ok()) return group.status();
    if (!group->Contains(cpu)) continue;
    *group &= partition.left_out;
    partition.left_out -= *group;
    partition.groups.push_back(*std::move(group));
  }
  return partition;
}

void SortByLowestCpu(std::vector<CpuSet>& groups) { std::ranges::sort(groups, {}, &CpuSet::front); }

absl::Status ReadCores(const Tree& tree, Machine& machine) {
  absl::StatusOr<Partition> cores = GroupBySiblings(machine.online, [&](int cpu) {
    return ReadSet(tree.Cpu(cpu) + "/topology", {{"core_cpus_list"},
                                                 {"thread_siblings_list"},
                                                 {"core_cpus", kMask},
                                                 {"thread_siblings", kMask}});
  });
  if (!cores.ok()) return cores.status();
  machine.cores = std::move(cores->groups);
  for (const int cpu : cores->left_out) machine.cores.push_back({cpu});
  if (!cores->left_out.empty()) SortByLowestCpu(machine.cores);
  return absl::OkStatus();
}

int PackageId(const Tree& tree, int cpu) {
  return ReadInt(tree.Cpu(cpu) + "/topology/physical_package_id").value_or(-1);
}

// A CPU without a sibling list joins the socket with its package id; without that, the first.
void AddByPackageId(const Tree& tree, int cpu, std::vector<Socket>& sockets) {
  const int id = PackageId(tree, cpu);
  auto socket = id < 0 ? sockets.begin() : std::ranges::find(sockets, id, &Socket::id);
  if (socket == sockets.end()) socket = sockets.insert(socket, {.id = id});
  socket->cpus.Add(cpu);
}

void NumberSockets(std::vector<Socket>& sockets) {
  std::set<int> ids;
  for (const Socket& socket : sockets) ids.insert(socket.id);
  if (ids.size() == sockets.size() && *ids.begin() >= 0) {
    std::ranges::sort(sockets, {}, &Socket::id);
    return;
  }
  std::ranges::sort(sockets, {}, [](const Socket& socket) { return socket.cpus.front(); });
  int rank = 0;
  for (Socket& socket : sockets) socket.id = rank++;
}

absl::Status ReadSockets(const Tree& tree, Machine& machine) {
  const absl::StatusOr<Partition> packages = GroupBySiblings(machine.online, [&](int cpu) {
    return ReadSet(tree.Cpu(cpu) + "/topology", {{"package_cpus_list"},
                                                 {"core_siblings_list"},
                                                 {"package_cpus", kMask},
                                                 {"core_siblings", kMask}});
  });
  if (!packages.ok()) return packages.status();
  for (const CpuSet& cpus : packages->groups) {
    machine.sockets.push_back({.id = PackageId(tree, cpus.front()), .cpus = cpus});
  }
  for (const int cpu : packages->left_out) AddByPackageId(tree, cpu, machine.sockets);
  NumberSockets(machine.sockets);
  return absl::OkStatus();
}

CpuSet L3Siblings(const Tree& tree, int cpu) {
  // L3 is index3 after a split L1 and a unified L2; the others cover a unified L1 or a split L2.
  for (const char* index : {"/cache/index3", "/cache/index2", "/cache/index4"}) {
    const std::string dir = tree.Cpu(cpu) + index;
    if (ReadInt(dir + "/level") != 3) continue;
    return ReadHint(dir, {{"shared_cpu_list"}, {"shared_cpu_map", kMask}});
  }
  return {};
}

// The CPUs of a socket that show no L3 count as one group.
void ReadL3Groups(const Tree& tree, Machine& machine) {
  CpuSet left = machine.online;
  for (const CpuSet& core : machine.cores) {
    if (!left.Contains(core.back())) continue;
    CpuSet group = L3Siblings(tree, core.back()) & left;
    if (!group.Contains(core.back())) continue;
    // Some hypervisors give each thread a cache of its own.
    group |= core & left;
    left -= group;
    machine.l3_groups.push_back(std::move(group));
  }
  for (const Socket& socket : machine.sockets) {
    if (socket.cpus.Intersects(left)) machine.l3_groups.push_back(socket.cpus & left);
  }
  SortByLowestCpu(machine.l3_groups);
}

CpuSet OnlineByOwnFlag(const Tree& tree, const CpuSet& cpus) {
  CpuSet online;
  for (const int cpu : cpus) {
    // A CPU that cannot go offline has no such file.
    if (ReadInt(tree.Cpu(cpu) + "/online") != 0) online.Add(cpu);
  }
  return online;
}

}  // namespace

absl::Status ReadCpuStates(const Tree& tree, Machine& machine) {
  const absl::StatusOr<CpuSet> online = ReadSet(tree.cpus, {{"online"}});
  const absl::StatusOr<CpuSet> present = ReadSet(tree.cpus, {{"present"}});
  const absl::StatusOr<CpuSet> isolated = ReadSet(tree.cpus, {{"isolated"}});
  for (const auto* set : {&online, &present, &isolated}) {
    if (!set->ok()) return set->status();
  }
  const CpuSet listed = ListNumbered(tree.cpus, "cpu");
  machine.online = online->empty() ? OnlineByOwnFlag(tree, listed) : *online;
  if (machine.online.empty()) {
    return absl::NotFoundError(absl::StrFormat(
        "%s shows no online CPU; the host root must be a readable folder that holds sys/",
        tree.cpus));
  }
  if (!listed.Contains(machine.online)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s/online names CPUs %s, which have no folder beside it; use a host root that holds all "
        "of sys/devices/system",
        tree.cpus, (machine.online - listed).ToString()));
  }
  const CpuSet all = machine.online | (present->empty() ? listed : *present);
  machine.offline = all - machine.online;
  machine.isolated = *isolated & machine.online;
  // Without that boot option the file is missing, empty or "(null)".
  machine.tickless = ReadHint(tree.cpus, {{"nohz_full"}}) & machine.online;
  machine.mask_width = all.back() + 1;
  return absl::OkStatus();
}

absl::Status ReadCpuGroups(const Tree& tree, Machine& machine) {
  if (absl::Status status = ReadCores(tree, machine); !status.ok()) return status;
  if (absl::Status status = ReadSockets(tree, machine); !status.ok()) return status;
  ReadL3Groups(tree, machine);
  return absl::OkStatus();
}

}  // namespace dra_cpu::sysfs
