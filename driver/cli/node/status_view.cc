#include "driver/cli/node/status_view.h"

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/cli/command.h"
#include "driver/cli/node/holders.h"
#include "driver/cli/print/cpu_picture.h"
#include "driver/cli/print/wrap.h"
#include "driver/ledger/memory_room.h"
#include "driver/model/device_name.h"
#include "topology/numa.h"

namespace dra_cpu::cli {
namespace {

Json HolderDocument(const Machine& machine, const Holder& holder) {
  Json grants = Json::array();
  for (const model::Grant& grant : holder.claim->grants) {
    grants.push_back({{"request", grant.request},
                      {"device", model::DeviceName(grant.holding.group)},
                      {"cpus", grant.holding.cpus.ToString()},
                      {"movable", grant.holding.movable}});
    if (grant.options.one_thread)
      grants.back()["idleSiblings"] = IdleSiblings(machine, grant).ToString();
    if (!grant.memory.empty()) grants.back()["memory"] = grant.memory.ToJson();
  }
  Json containers = Json::array();
  for (const auto* container : holder.containers) {
    containers.push_back({{"pod", container->pod.name},
                          {"name", container->name},
                          {"running", container->running},
                          {"mixed", container->mixed},
                          {"wanted", container->wanted.ToString()},
                          {"cpuset", container->actual.ToString()}});
  }
  const model::ObjectRef& ref = holder.claim->ref;
  return {{"namespace", ref.name_space},
          {"name", ref.name},
          {"uid", ref.uid},
          {"cpus", holder.cpus.ToString()},
          {"mask", holder.cpus.ToMask(machine.mask_width)},
          {"numaNodes", NodesOf(machine, holder.cpus).ToString()},
          {"pods", holder.pods},
          {"grants", grants},
          {"containers", containers}};
}

constexpr std::string_view kClaimSymbols = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// Symbols and colours repeat at different rates, so together they tell 260 claims apart.
Mark MarkOfHolder(size_t index, Colour colour) {
  constexpr std::array kColours = {32, 33, 36, 35, 94};
  return {kClaimSymbols[index % kClaimSymbols.size()],
          colour == Colour::kOn ? kColours[index % kColours.size()] : 0};
}

struct Role {
  const char* name;
  Mark mark;
  CpuSet cpus;
};

// What the CPUs outside claims are for.
std::vector<Role> RolesOf(const StatusView& status, const CpuSet& claimed, Colour colour) {
  const int bold = colour == Colour::kOn ? 1 : 0;
  const int red = colour == Colour::kOn ? 31 : 0;
  const CpuSet rest = status.machine.online - claimed - status.reserved - status.floor;
  const CpuSet isolated = rest & status.machine.isolated;
  return {{"pool", {'.'}, rest - isolated},
          {"floor", {'+', bold}, status.floor - claimed},
          {"reserved", {'#', red}, status.reserved - claimed},
          {"isolated", {'~'}, isolated}};
}

CpuSet IdleSiblingsOf(const StatusView& status) {
  CpuSet idle;
  for (const auto& [uid, claim] : status.ledger) {
    for (const model::Grant& grant : claim->grants) idle |= IdleSiblings(status.machine, grant);
  }
  return idle;
}

void PrintPicture(std::ostream& out, const StatusView& status, const std::vector<Holder>& holders,
                  Colour colour) {
  const CpuSet& online = status.machine.online;
  std::vector<Mark> marks(online.back() + 1);
  const CpuSet claimed = model::HeldCpus(status.ledger);
  std::string legend = absl::StrFormat("A-z claimed (%d)", claimed.size());
  for (const Role& role : RolesOf(status, claimed, colour)) {
    for (const int cpu : role.cpus& online) marks[cpu] = role.mark;
    if (role.cpus.empty()) continue;
    absl::StrAppendFormat(&legend, "  %s %s (%d)", role.mark.Draw(), role.name, role.cpus.size());
  }
  for (size_t i = 0; i < holders.size(); ++i) {
    for (const int cpu : holders[i].cpus& online) marks[cpu] = MarkOfHolder(i, colour);
  }
  const CpuSet idle = IdleSiblingsOf(status) & online;
  for (const int cpu : idle) marks[cpu].symbol = '_';
  if (!idle.empty())
    absl::StrAppendFormat(&legend, "\n_ claimed, and kept idle by `threads: one` (%d)",
                          idle.size());
  if (status.machine.core_types.size() > 1) legend += "\nP performance cores  E efficiency cores";
  out << DrawCpus(status.machine, marks) << '\n' << legend << '\n';
}

std::string DevicesText(const model::Claim& claim) {
  std::set<allocator::GroupId> groups;
  for (const model::Grant& grant : claim.grants) groups.insert(grant.holding.group);
  return absl::StrJoin(groups, ", ", [](std::string* text, const allocator::GroupId& group) {
    *text += model::LevelName(group.level);
    if (group.level != allocator::Level::kMachine) absl::StrAppendFormat(text, " %d", group.id);
  });
}

// What the containers have, unless all have just CPUs of their claim.
void PrintContainers(std::ostream& out, const std::vector<Holder>& holders) {
  Rows rows = {{"CONTAINER", "RUNS ON", "WHICH IS"}};
  std::set<std::string> listed;
  for (const Holder& holder : holders) {
    for (const status::ContainerStatus* container : holder.containers) {
      const CpuSet& actual = container->actual;
      const bool as_claimed = !actual.empty() && holder.cpus.Contains(actual);
      if (!container->running || as_claimed || !listed.insert(container->id).second) continue;
      const bool as_planned = actual == container->wanted && actual.Intersects(holder.cpus);
      rows.push_back({container->pod.ToString() + "/" + container->name,
                      actual.empty() ? "?" : actual.ToString(),
                      actual.empty()     ? "unknown: its cgroup cannot be read"
                      : !as_planned      ? "not what it claimed"
                      : container->mixed ? "mixed: its claims and shared CPUs"
                                         : "several claims"});
    }
  }
  if (rows.size() > 1) PrintTable(out << '\n', FitToScreen(rows));
}

void PrintHolders(std::ostream& out, const std::vector<Holder>& holders, Colour colour) {
  Rows rows = {{"", "CLAIM", "PODS", "DEVICE", "CPUS"}};
  for (size_t i = 0; i < holders.size(); ++i) {
    const Holder& holder = holders[i];
    rows.push_back({MarkOfHolder(i, Colour::kOff).Draw(), holder.claim->ref.ToString(),
                    holder.pods.empty() ? "-" : absl::StrJoin(holder.pods, ", "),
                    DevicesText(*holder.claim), holder.cpus.ToString()});
  }
  // Marks are coloured last, since escapes would count towards a column's width.
  std::stringstream table;
  PrintTable(table, FitToScreen(rows));
  size_t next = 0;
  for (std::string line; std::getline(table, line);) {
    if (!line.empty() && line.front() != ' ')
      line.replace(0, 1, MarkOfHolder(next++, colour).Draw());
    out << line << '\n';
  }
}

struct NodeMemory {
  int id = 0;
  model::Memory total;
  model::Memory held;
};

std::vector<NodeMemory> MemoryByNumaNode(const StatusView& status) {
  std::vector<NodeMemory> nodes;
  for (const NumaNode& node : status.machine.numa_nodes) {
    if (!node.eligible()) continue;
    nodes.push_back({node.id, ledger::MemoryCapacity(status.machine, status.config, node.cpus),
                     ledger::HeldMemory(status.ledger, node.id)});
  }
  return nodes;
}

// Only if a claim has some.
void PrintMemory(std::ostream& out, const std::vector<NodeMemory>& nodes) {
  if (std::ranges::all_of(nodes, &model::Memory::empty, &NodeMemory::held)) return;
  Rows rows = {{"UNCLAIMED ON", "MEMORY", "2MI-PAGES", "1GI-PAGES"}};
  for (const NodeMemory& node : nodes) {
    rows.push_back({absl::StrFormat("numa %d", node.id)});
    const model::Memory free = node.total - node.held;
    for (size_t i = 0; i < free.bytes.size(); ++i)
      rows.back().push_back(FreeOfTotal(free.bytes[i], node.total.bytes[i]));
  }
  PrintTable(out << '\n', rows);
}

}  // namespace

Json StatusDocument(const StatusView& status) {
  const std::vector<Holder> holders = HoldersOf(status.ledger, status.containers);
  Json claims = Json::array();
  for (const Holder& holder : holders) claims.push_back(HolderDocument(status.machine, holder));
  Json memory = Json::array();
  for (const NodeMemory& node : MemoryByNumaNode(status)) {
    memory.push_back(
        {{"numaNode", node.id}, {"total", node.total.ToJson()}, {"claimed", node.held.ToJson()}});
  }
  return {{"node", status.node_name},
          {"daemonRunning", status.daemon_running},
          {"online", status.machine.online.ToString()},
          {"isolated", status.machine.isolated.ToString()},
          {"reserved", status.reserved.ToString()},
          {"floor", status.floor.ToString()},
          {"pool", status.pool.ToString()},
          {"claimed", model::HeldCpus(status.ledger).ToString()},
          {"claims", claims},
          {"memory", memory},
          {"notes", status.notes}};
}

void PrintStatus(std::ostream& out, const StatusView& status, Colour colour) {
  const std::vector<Holder> holders = HoldersOf(status.ledger, status.containers);
  if (!status.node_name.empty()) PrintTable(out, {{"Node:", status.node_name}, {}});
  PrintPicture(out, status, holders, colour);
  out << '\n';
  if (holders.empty()) {
    out << "No claim holds CPUs.\n";
  } else {
    PrintHolders(out, holders, colour);
    PrintContainers(out, holders);
    PrintMemory(out, MemoryByNumaNode(status));
  }
  for (const std::string& note : status.notes)
    PrintTable(out << '\n', FitToScreen({{"Note:", note}}));
}

}  // namespace dra_cpu::cli
