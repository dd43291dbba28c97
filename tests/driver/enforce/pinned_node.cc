#include "tests/driver/enforce/pinned_node.h"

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

void PinnedNode::Prepare(const state::Claim& claim) {
  PrepareWithoutWaiting(claim);
  if (!driver_) return;
  Describe();  // A move is only seen by a pass that begins after it.
  REQUIRE(pinner().cpusets().AwaitVacated(claim, clock.Now() + std::chrono::seconds(30)));
}

void PinnedNode::PrepareWithoutWaiting(const state::Claim& claim) {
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

void PinnedNode::SetPod(const state::Pod& pod) {
  {
    const std::lock_guard lock(mutex_);
    pods_[pod.ref.uid] = std::make_shared<const state::Pod>(pod);
  }
  if (driver_) driver_->tracker.SetPods(pods());
}

void PinnedNode::RemovePod(const std::string& uid) {
  {
    const std::lock_guard lock(mutex_);
    pods_.erase(uid);
  }
  if (driver_) driver_->tracker.SetPods(pods());
}

std::string PinnedNode::PodCgroup(const std::string& uid, const std::string& file) const {
  const std::string text = ReadText(paths.host_root / "sys/fs/cgroup/kubepods" / uid / file);
  return text.substr(0, text.find_first_of(" \n"));
}

std::shared_ptr<const state::Pods> PinnedNode::pods() const {
  const std::lock_guard lock(mutex_);
  return std::make_shared<const state::Pods>(pods_);
}

void PinnedNode::Publish() {
  if (driver_) driver_->tracker.SetSnapshot(std::make_shared<const state::Snapshot>(snapshot_));
}

PinnedNode::Driver::Driver(PinnedNode& node)
    : watchdog(kSystemClock),
      loop(node.clock, watchdog),
      tracker(std::make_shared<const state::Snapshot>(node.snapshot_),
              pinning::PolicyOf(node.setup.config, "6.12", node.setup.own_pod_uid),
              [this] { loop.Wake(); }),
      pods(node.api, node.clock, "node"),
      stall_guard(node.api, pods, node.clock, "node"),
      pinner(node.PinnerOptions(loop), tracker, stall_guard, node.disk, node.clock, watchdog) {
  tracker.SetPods(node.pods());
  loop.Start([this] { return tracker.Plan(); }, pinner.enforcers());
}

enforce::Pinner::Options PinnedNode::PinnerOptions(enforce::Loop& loop) {
  return {.paths = paths,
          .wake = [&loop] { loop.Wake(); },

          .warn_pod =
              [this](const state::ObjectRef& pod, const pinning::PodWarning& warning) {
                const std::lock_guard lock(mutex_);
                warnings_.push_back(pod.name + ": " + std::string(warning.reason));
              }};
}

void PinnedNode::StartDriverWithoutWaiting() { driver_.emplace(*this); }

void PinnedNode::StartDriver() {
  StartDriverWithoutWaiting();
  Must(pinner().plugin().AwaitConnection(clock.Now() + std::chrono::seconds(30)));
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
  std::vector<pinning::Violation> violations;
  REQUIRE(
      clock.AdvanceUntil([&] { return !(violations = pinner().LastReport().violations).empty(); }));
  return violations[0].reason + ": " + violations[0].message;
}

// A mount follows its folder through a rename.
std::string PinnedNode::LiveFile(const std::string& id, const std::string& name) const {
  const std::string text =
      ReadText(runtime.Inspect(id).mounts.at("/run/dra-cpu").source + "/" + name);
  return text.empty() ? ReadText(paths.live_files_dir() / id / name) : text;
}

std::vector<std::string> PinnedNode::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

}  // namespace dra_cpu::testing
