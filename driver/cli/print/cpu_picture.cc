#include "driver/cli/print/cpu_picture.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"

namespace dra_cpu::cli {
namespace {

constexpr size_t kLabelWidth = 20;
constexpr int kMarksPerRow = 32;

// Cores in order, by the index of their L3 group and whether they are efficiency cores.
using CoresByCache = std::map<std::pair<int, bool>, std::vector<const CpuSet*>>;

// By socket id, then node id.
std::map<std::pair<int, int>, CoresByCache> ArrangeCores(const Machine& machine) {
  struct Place {
    int socket = 0;
    int node = 0;
    int cache = 0;
  };
  std::vector<Place> places(machine.online.back() + 1);
  for (const Socket& socket : machine.sockets) {
    for (const int cpu : socket.cpus) places[cpu].socket = socket.id;
  }
  for (const NumaNode& node : machine.numa_nodes) {
    for (const int cpu : node.cpus) places[cpu].node = node.id;
  }
  for (int cache = 0; cache < std::ssize(machine.l3_groups); ++cache) {
    for (const int cpu : machine.l3_groups[cache]) places[cpu].cache = cache;
  }
  std::map<std::pair<int, int>, CoresByCache> blocks;
  for (const CpuSet& core : machine.cores) {
    const Place& place = places[core.front()];
    blocks[{place.socket, place.node}][{place.cache, !machine.core_types.front().Contains(core)}]
        .push_back(&core);
  }
  return blocks;
}

std::string RowLabel(const CpuSet& cpus) {
  std::string list = cpus.ToString();
  if (list.size() <= kLabelWidth) return list;
  const std::string end = absl::StrFormat(",...,%d", cpus.back());
  return list.substr(0, list.rfind(',', kLabelWidth - end.size())) + end;
}

// Cores are set apart by a space; where each has one thread, every eighth is.
std::string DrawCache(const std::string& label, const std::vector<const CpuSet*>& cores,
                      int threads_per_core, const std::vector<Mark>& marks) {
  const size_t cores_per_row = std::max(1, kMarksPerRow / threads_per_core);
  const size_t cores_per_gap = threads_per_core == 1 ? 8 : 1;
  std::string text;
  for (size_t first = 0; first < cores.size(); first += cores_per_row) {
    CpuSet cpus;
    std::string row;
    for (size_t i = first; i < std::min(cores.size(), first + cores_per_row); ++i) {
      if (i % cores_per_gap == 0) row += ' ';
      for (const int cpu : *cores[i]) row += marks[cpu].Draw();
      cpus |= *cores[i];
    }
    absl::StrAppendFormat(&text, "  %-7s %-*s %s\n", first == 0 ? label : "", kLabelWidth,
                          RowLabel(cpus), row);
  }
  return text;
}

}  // namespace

std::string Mark::Draw() const {
  return colour == 0 ? std::string(1, symbol)
                     : absl::StrFormat("\x1b[%dm%c\x1b[0m", colour, symbol);
}

std::string DrawCpus(const Machine& machine, const std::vector<Mark>& marks) {
  const int threads_per_core = ThreadsPerCore(machine);
  std::string text;
  for (const auto& [place, caches] : ArrangeCores(machine)) {
    absl::StrAppendFormat(&text, "socket %d, NUMA node %d\n", place.first, place.second);
    for (const auto& [key, cores] : caches) {
      const auto [cache, slow] = key;
      const char* type = machine.core_types.size() == 1 ? "" : slow ? " E" : " P";
      text += DrawCache(absl::StrFormat("L3 %d%s", cache, type), cores, threads_per_core, marks);
    }
  }
  return text;
}

}  // namespace dra_cpu::cli
