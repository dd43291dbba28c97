#include "driver/cli/node_status.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/cli/command.h"
#include "driver/cli/cpu_picture.h"
#include "driver/cli/wrap.h"
#include "driver/state/device_name.h"
#include "topology/numa.h"

namespace dra_cpu::cli {
namespace {

struct Holder {
  const state::Claim* claim = nullptr;
  CpuSet cpus;
  std::set<std::string> pods;  // Names only: they are in the claim's namespace.
  std::vector<const runtime::ContainerReport*> containers;
};

// In the order of the picture, so that neighbours there have different marks.
std::vector<Holder> HoldersOf(const NodeStatus& status) {
  std::map<std::string_view, std::vector<const runtime::ContainerReport*>> containers;
  for (const runtime::ContainerReport& container : status.containers) {
    for (const std::string& uid : container.claim_uids) containers[uid].push_back(&container);
  }
  std::vector<Holder> holders;
  for (const auto& [uid, claim] : status.ledger) {
    Holder holder{.claim = claim.get(), .cpus = claim->cpus(), .containers = containers[uid]};
    for (const auto* container : holder.containers) holder.pods.insert(container->pod.name);
    if (holder.pods.empty()) {  // Those that it was prepared for may have gone since.
      for (const state::ObjectRef& pod : claim->pods) holder.pods.insert(pod.name);
    }
    holders.push_back(std::move(holder));
  }
  std::ranges::stable_sort(holders, {}, [](const Holder& holder) {
    return holder.cpus.empty() ? -1 : holder.cpus.front();
  });
  return holders;
}

Json HolderDocument(const Machine& machine, const Holder& holder) {
  Json grants = Json::array();
  for (const state::Grant& grant : holder.claim->grants) {
    grants.push_back({{"request", grant.request},
                      {"device", state::DeviceName(grant.holding.group)},
                      {"cpus", grant.holding.cpus.ToString()},
                      {"movable", grant.holding.movable}});
  }
  Json containers = Json::array();
  for (const auto* container : holder.containers) {
    containers.push_back({{"pod", container->pod.name},
                          {"name", container->name},
                          {"running", container->running},
                          {"cpuset", container->wanted.ToString()}});
  }
  const state::ObjectRef& ref = holder.claim->ref;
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
std::vector<Role> RolesOf(const NodeStatus& status, const CpuSet& claimed, Colour colour) {
  const int bold = colour == Colour::kOn ? 1 : 0;
  const int red = colour == Colour::kOn ? 31 : 0;
  const CpuSet rest = status.machine.online - claimed - status.reserved - status.floor;
  const CpuSet isolated = rest & status.machine.isolated;
  return {{"pool", {'.'}, rest - isolated},
          {"floor", {'+', bold}, status.floor - claimed},
          {"reserved", {'#', red}, status.reserved - claimed},
          {"isolated", {'~'}, isolated}};
}

void PrintPicture(std::ostream& out, const NodeStatus& status, const std::vector<Holder>& holders,
                  Colour colour) {
  const CpuSet& online = status.machine.online;
  std::vector<Mark> marks(online.back() + 1);
  const CpuSet claimed = state::HeldCpus(status.ledger);
  std::string legend = absl::StrFormat("A-z claimed (%d)", claimed.size());
  for (const Role& role : RolesOf(status, claimed, colour)) {
    for (const int cpu : role.cpus& online) marks[cpu] = role.mark;
    if (role.cpus.empty()) continue;
    absl::StrAppendFormat(&legend, "  %s %s (%d)", role.mark.Draw(), role.name, role.cpus.size());
  }
  for (size_t i = 0; i < holders.size(); ++i) {
    for (const int cpu : holders[i].cpus& online) marks[cpu] = MarkOfHolder(i, colour);
  }
  out << DrawCpus(status.machine, marks) << '\n' << legend << '\n';
}

std::string DevicesText(const state::Claim& claim) {
  std::set<allocator::GroupId> groups;
  for (const state::Grant& grant : claim.grants) groups.insert(grant.holding.group);
  return absl::StrJoin(groups, ", ", [](std::string* text, const allocator::GroupId& group) {
    *text += state::LevelName(group.level);
    if (group.level != allocator::Level::kMachine) absl::StrAppendFormat(text, " %d", group.id);
  });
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

}  // namespace

Json StatusDocument(const NodeStatus& status) {
  const std::vector<Holder> holders = HoldersOf(status);
  Json claims = Json::array();
  for (const Holder& holder : holders) claims.push_back(HolderDocument(status.machine, holder));
  return {{"node", status.node_name},
          {"daemonRunning", status.daemon_running},
          {"online", status.machine.online.ToString()},
          {"isolated", status.machine.isolated.ToString()},
          {"reserved", status.reserved.ToString()},
          {"floor", status.floor.ToString()},
          {"pool", status.pool.ToString()},
          {"claimed", state::HeldCpus(status.ledger).ToString()},
          {"claims", claims},
          {"notes", status.notes}};
}

void PrintStatus(std::ostream& out, const NodeStatus& status, Colour colour) {
  const std::vector<Holder> holders = HoldersOf(status);
  if (!status.node_name.empty()) PrintTable(out, {{"Node:", status.node_name}, {}});
  PrintPicture(out, status, holders, colour);
  out << '\n';
  if (holders.empty()) {
    out << "No claim holds CPUs.\n";
  } else {
    PrintHolders(out, holders, colour);
  }
  for (const std::string& note : status.notes)
    PrintTable(out << '\n', FitToScreen({{"Note:", note}}));
}

}  // namespace dra_cpu::cli
