#include "tests/driver/runtime/pinned_node.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace dra_cpu::testing {

state::Grant GrantOf(std::string_view cpus, std::string request) {
  return {.request = std::move(request), .holding = {.cpus = Cpus(cpus)}};
}

state::Claim ClaimOf(const std::string& uid, std::vector<state::Grant> grants) {
  for (state::Grant& grant : grants)
    grant.token = "secret-" + uid + "-" + grant.top_level_request();
  return {.ref = {.name_space = "default", .name = uid, .uid = uid}, .grants = std::move(grants)};
}

std::string TokenVariable(const std::string& uid, const std::string& request) {
  return "DRA_CPU_TOKEN_" + uid + request + "=secret-" + uid + "-" + request;
}

PinnedNode::PinnedNode(NodeSetup node_setup)
    : setup(std::move(node_setup)),
      paths{.host_root = dir / "host",
            .kubelet_root = dir / "kubelet",
            .nri_socket = dir / "nri.sock"},
      runtime({.socket = paths.nri_socket,
               .cpus = MakeMachine(setup.shape).online,
               .host_root = setup.readable_cgroups ? paths.host_root : "",
               .nri_version = setup.nri_version,
               .containerd_version = setup.containerd_version,
               .containers_per_synchronize = setup.containers_per_synchronize}) {
  spdlog::set_level(spdlog::level::off);
  SetMachine(MakeMachine(setup.shape));
  StartDriver();
}

PinnedNode::~PinnedNode() {
  StopDriver();
  CHECK(runtime.violations() == std::vector<std::string>());
}

void PinnedNode::Prepare(const state::Claim& claim) {
  snapshot_.ledger[claim.ref.uid] = std::make_shared<const state::Claim>(claim);
  Publish();
}

void PinnedNode::Unprepare(const std::string& uid) {
  snapshot_.ledger.erase(uid);
  Publish();
}

void PinnedNode::SetMachine(Machine machine) {
  snapshot_.layout = Must(state::MakeLayout(std::move(machine), setup.config));
  Publish();
}

void PinnedNode::SetOffline(const CpuSet& cpus) {
  Machine machine = MakeMachine(setup.shape);
  machine.offline = cpus;
  machine.online -= cpus;
  for (Socket& socket : machine.sockets) socket.cpus -= cpus;
  for (NumaNode& node : machine.numa_nodes) node.cpus -= cpus;
  for (auto* groups : {&machine.cores, &machine.l3_groups, &machine.core_types}) {
    for (CpuSet& group : *groups) group -= cpus;
    std::erase(*groups, CpuSet());
  }
  SetMachine(std::move(machine));
}

void PinnedNode::Publish() {
  if (plugin) plugin->Update(std::make_shared<const state::Snapshot>(snapshot_));
}

void PinnedNode::StartDriver() {
  runtime::PluginOptions options{.paths = paths, .mixed_shared_set = setup.config.mixed_shared_set};
  options.hooks.warn_pod = [this](const state::ObjectRef& pod, std::string_view reason,
                                  const std::string&) {
    const std::lock_guard lock(mutex_);
    warnings_.push_back(pod.name + ": " + std::string(reason));
  };
  plugin.emplace(std::move(options), std::make_shared<const state::Snapshot>(snapshot_));
  Must(plugin->AwaitConnection(std::chrono::seconds(30)));
}

void PinnedNode::RestartDriver() {
  StopDriver();
  StartDriver();
}

bool PinnedNode::Reaches(const std::string& id, std::string_view cpulist) const {
  const CpuSet cpus = Cpus(cpulist);
  if (Eventually([&] { return runtime.CpusOf(id) == cpus; })) return true;
  UNSCOPED_INFO(id << " is on " << runtime.CpusOf(id).ToString());
  return false;
}

std::string PinnedNode::LiveFile(const std::string& id, const std::string& name) const {
  return ReadText(runtime.Inspect(id).mounts.at("/run/dra-cpu").source + "/" + name);
}

std::vector<std::string> PinnedNode::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

}  // namespace dra_cpu::testing
