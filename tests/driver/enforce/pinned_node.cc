#include "tests/driver/enforce/pinned_node.h"

#include <spdlog/spdlog.h>

#include <utility>
#include "driver/status/assess.h"

namespace dra_cpu::testing {

model::Grant GrantOf(std::string_view cpus, std::string request) {
  return {.request = std::move(request), .holding = {.cpus = Cpus(cpus)}};
}

model::Claim ClaimOf(const std::string& uid, std::vector<model::Grant> grants) {
  for (model::Grant& grant : grants)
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
            .nri_socket = dir / "nri.sock",
            .cri_socket = dir / "cri.sock"},
      runtime({.socket = paths.nri_socket,
               .cpus = MakeMachine(setup.shape).online,
               .cri_socket = setup.cri ? paths.cri_socket : "",
               .host_root = setup.cgroups == CgroupAccess::kHidden ? "" : paths.host_root,
               .writable_cgroups = setup.cgroups == CgroupAccess::kWritable,
               .named_events = setup.named_events,
               .locks = setup.locks,
               .update_error = setup.update_error,
               .containers_per_synchronize = setup.containers_per_synchronize}) {
  spdlog::set_level(spdlog::level::off);
  SetMachine(MakeMachine(setup.shape));
  StartDriver();
}

PinnedNode::~PinnedNode() {
  disk.Resume();
  StopDriver();
  CHECK(runtime.violations() == std::vector<std::string>());
}

void PinnedNode::Prepare(const model::Claim& claim) {
  PrepareWithoutWaiting(claim);
  if (!driver_) return;
  REQUIRE(Eventually([&] { return driver_->feed.Get()->IsReadyFor(claim, snapshot_.revision); }));
}

void PinnedNode::PrepareWithoutWaiting(const model::Claim& claim) {
  snapshot_.ledger[claim.ref.uid] = std::make_shared<const model::Claim>(claim);
  Publish();
}

void PinnedNode::Unprepare(const std::string& uid) {
  snapshot_.ledger.erase(uid);
  Publish();
}

void PinnedNode::SetMachine(Machine machine) {
  snapshot_.layout = Must(ledger::MakeLayout(std::move(machine), setup.config));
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

void PinnedNode::SetPod(const model::Pod& pod) {
  {
    const std::lock_guard lock(mutex_);
    pods_[pod.ref.uid] = std::make_shared<const model::Pod>(pod);
  }
  if (driver_) driver_->inputs.SetPods(pods());
}

void PinnedNode::RemovePod(const std::string& uid) {
  {
    const std::lock_guard lock(mutex_);
    pods_.erase(uid);
  }
  if (driver_) driver_->inputs.SetPods(pods());
}

std::string PinnedNode::PodCgroup(const std::string& uid, const std::string& file) const {
  const std::string text = ReadText(paths.host_root / "sys/fs/cgroup/kubepods" / uid / file);
  return text.substr(0, text.find_first_of(" \n"));
}

std::shared_ptr<const model::Pods> PinnedNode::pods() const {
  const std::lock_guard lock(mutex_);
  return std::make_shared<const model::Pods>(pods_);
}

void PinnedNode::Publish() {
  ++snapshot_.revision;
  if (driver_) driver_->inputs.SetSnapshot(std::make_shared<const ledger::Snapshot>(snapshot_));
}

PinnedNode::Driver::Driver(PinnedNode& node)
    : watchdog(kSystemClock),
      feed(watchdog),
      meter(node.paths, node.clock),
      files("files", node.clock),
      loop(board, node.clock, watchdog),
      inputs(std::make_shared<const ledger::Snapshot>(node.snapshot_),
             plan::PolicyOf(node.setup.config, "6.12", node.setup.own_pod_uid),
             [this] { loop.Wake(); }),
      pods(node.api, board, node.clock, "node"),
      stall_guard(node.api, pods, board, node.clock, "node"),
      pinning({.paths = node.paths},
              {node.api, pods, stall_guard, board, feed, meter, metrics, node.disk, node.clock,
               watchdog},
              inputs, loop, files) {
  inputs.SetPods(node.pods());
  loop.Start({&inputs,
              &pinning.cpusets,
              &pinning.pod_quotas,
              {{model::Part::kLiveFiles, &pinning.live_files, &files}},
              [this](const enforce::Observation& seen) {
                feed.Set(
                    std::make_shared<const status::NodeStatus>(status::Assess(seen, board.Get())));
              }});
}

status::NodeStatus PinnedNode::Describe() {
  loop().Inspect();
  return Last();
}

void PinnedNode::StartDriverWithoutWaiting() { driver_.emplace(*this); }

void PinnedNode::StartDriver() {
  StartDriverWithoutWaiting();
  REQUIRE(Eventually([&] { return !Last().runtime.empty(); }));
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

bool PinnedNode::Stores(const std::string& id, std::string_view cpulist) {
  return clock.AdvanceUntil([&] { return runtime.Inspect(id).stored_cpus == cpulist; }) &&
         Reaches(id, cpulist);
}

std::string PinnedNode::AwaitViolation() {
  model::Findings errors;
  REQUIRE(
      clock.AdvanceUntil([&] { return !(errors = Last().With(model::Severity::kError)).empty(); }));
  return std::string(NameOf(errors[0].reason)) + ": " + errors[0].Message();
}

// A mount follows its folder through a rename.
std::string PinnedNode::LiveFile(const std::string& id, const std::string& name) const {
  const std::string text =
      ReadText(runtime.Inspect(id).mounts.at("/run/dra-cpu").source + "/" + name);
  return text.empty() ? ReadText(paths.live_files_dir() / id / name) : text;
}

std::vector<std::string> PinnedNode::Advice() {
  std::vector<std::string> lines;
  for (const model::Finding& advice : Describe().With(model::Severity::kAdvice)) {
    lines.push_back(advice.pod.name + ": " + std::string(NameOf(advice.reason)));
  }
  return lines;
}

}  // namespace dra_cpu::testing
