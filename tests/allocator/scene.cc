#include "tests/allocator/scene.h"

#include <algorithm>

namespace dra_cpu::allocator {
namespace {

std::string Refusal(const absl::StatusOr<Plan>& plan, absl::StatusCode code) {
  INFO(plan.status().ToString());
  REQUIRE(plan.status().code() == code);
  return testing::ErrorOf(plan);
}

}  // namespace

std::vector<CpuSet> CpuSets(std::initializer_list<std::string_view> cpulists) {
  std::vector<CpuSet> sets;
  for (std::string_view cpulist : cpulists) sets.push_back(Cpus(cpulist));
  return sets;
}

Machine Irregular(std::initializer_list<std::string_view> sockets,
                  std::initializer_list<std::string_view> nodes) {
  Machine machine;
  for (const CpuSet& cpus : CpuSets(sockets)) {
    machine.sockets.push_back({.id = static_cast<int>(machine.sockets.size()), .cpus = cpus});
    machine.online |= cpus;
  }
  for (const CpuSet& cpus : CpuSets(nodes)) {
    machine.numa_nodes.push_back({.id = static_cast<int>(machine.numa_nodes.size()), .cpus = cpus});
  }
  for (int cpu : machine.online) machine.cores.push_back({cpu});
  machine.l3_groups = machine.core_types = {machine.online};
  return machine;
}

Machine Hybrid() {
  Machine machine = Irregular({"0-8"}, {"0-8"});
  machine.cores = CpuSets({"0-1", "2-3", "4", "5", "6", "7", "8"});
  machine.core_types = CpuSets({"0-3", "4-8"});
  return machine;
}

Machine WithOffline(Machine machine, const CpuSet& cpus) {
  machine.online -= cpus;
  machine.offline |= cpus;
  for (Socket& socket : machine.sockets) socket.cpus -= cpus;
  for (NumaNode& node : machine.numa_nodes) node.cpus -= cpus;
  for (CpuSet& core : machine.cores) core -= cpus;
  std::erase(machine.cores, CpuSet());
  return machine;
}

Scene::Scene(const Machine& machine, std::string_view reserved, Unit unit)
    : allocator(machine, machine.online - Cpus(reserved), unit) {}

Scene::Scene(const testing::Shape& shape, std::string_view reserved, Unit unit)
    : Scene(MakeMachine(shape), reserved, unit) {}

void Scene::Hold(GroupId group, std::string_view cpus, std::string_view preferred) {
  holdings.push_back({.group = group, .cpus = Cpus(cpus), .preferred = Cpus(preferred)});
}

void Scene::Fix(GroupId group, std::string_view cpus) {
  holdings.push_back({.group = group, .cpus = Cpus(cpus), .movable = false});
}

Plan Scene::Place(const std::vector<Request>& requests) const {
  return Must(allocator.Place(holdings, requests));
}

std::string Scene::Grant(const Request& request) const {
  const Plan plan = Place({request});
  CHECK(plan.moves.empty());
  return plan.grants.at(0).ToString();
}

std::string Scene::NotNow(const std::vector<Request>& requests) const {
  return Refusal(allocator.Place(holdings, requests), absl::StatusCode::kResourceExhausted);
}

std::string Scene::Never(const std::vector<Request>& requests) const {
  return Refusal(allocator.Place(holdings, requests), absl::StatusCode::kInvalidArgument);
}

Capacity Scene::CapacityOf(GroupId group) const {
  const std::vector<Group>& groups = allocator.groups();
  return allocator.Capacities(holdings).at(std::ranges::find(groups, group, &Group::id) -
                                           groups.begin());
}

std::string Spelled(const std::vector<Move>& moves) {
  std::string text;
  for (const Move& move : moves) {
    if (!text.empty()) text += ' ';
    text += std::to_string(move.holding) + ':' + move.cpus.ToString();
  }
  return text;
}

}  // namespace dra_cpu::allocator
