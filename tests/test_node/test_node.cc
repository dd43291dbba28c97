#include "tests/test_node/test_node.h"

#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>

#include "driver/api/pod_reader.h"
#include "driver/base/status.h"
#include "driver/ledger/claim_files.h"
#include "driver/ledger/format.h"
#include "driver/ledger/store.h"
#include "driver/prepare/allocation.h"
#include "tests/invariants/invariants.h"

namespace dra_cpu::testing {
namespace {

daemon::Settings SettingsIn(const TempDir& dir, Config config) {
  std::signal(SIGPIPE, SIG_IGN);
  if (std::getenv("DRA_CPU_TEST_LOG") == nullptr) spdlog::set_level(spdlog::level::off);
  return {.node_name = kNodeName,
          .paths = {.host_root = dir / "host",
                    .kubelet_root = dir / "kubelet",
                    .cdi_dir = dir / "cdi",
                    .nri_socket = dir / "nri.sock",
                    .cri_socket = dir / "cri.sock",
                    .proc_stat = dir / "stat"},
          .config = std::move(config),
          .launcher = WriteText(dir / "dra-cpu-exec", "a program")};
}

std::string PodPath(const model::ObjectRef& pod) {
  return absl::StrFormat("/api/v1/namespaces/%s/pods/%s", pod.name_space, pod.name);
}

}  // namespace

TestNode::TestNode(const Shape& shape, Config config, Boot boot)
    : machine(MakeMachine(shape)),
      settings(SettingsIn(dir, std::move(config))),
      runtime({.socket = paths().nri_socket,
               .cpus = machine.online,
               .cri_socket = paths().cri_socket,
               .host_root = paths().host_root}),
      online_(machine.online) {
  WriteSysfs(machine, paths().host_root);
  api.Put(std::string("/api/v1/nodes/") + kNodeName, Json::object());
  if (boot == Boot::kNow) Must(Start());
}

TestNode::~TestNode() {
  api.Hang(false);
  disk.Resume();
  Stop();
}

absl::Status TestNode::Start() {
  RETURN_IF_ERROR(StartUnregistered());
  Register();
  if (settings.config.pinning == Pinning::kNri && exists(paths().nri_socket)) {
    REQUIRE(Eventually([&] { return !feed->Get()->runtime.empty(); }));
  }
  return absl::OkStatus();
}

absl::Status TestNode::StartUnregistered() {
  Stop();
  ASSIGN_OR_RETURN(const Machine now, ReadMachine(paths().host_root));
  ASSIGN_OR_RETURN(const auto adoption, migrate::FindAdoptable(api, paths(), now, kNodeName));
  board_.emplace();
  feed.emplace(watchdog);
  pods_.emplace(api, *board_, clock, kNodeName);
  stall_guard_.emplace(api, *pods_, *board_, clock, kNodeName);
  const auto kubelet_settings = [this] {
    const std::lock_guard lock(kubelet_settings_mutex_);
    return kubelet_settings_;
  };
  daemon_.emplace(settings,
                  daemon::Dependencies{api, *pods_, *stall_guard_, *board_, *feed, meter, metrics,
                                       disk, clock, watchdog, kubelet_settings, [] {}});
  return daemon_->Start(now, adoption);
}

void TestNode::SetKubeletSettings(absl::StatusOr<runtime::KubeletConfig> answer) {
  const std::lock_guard lock(kubelet_settings_mutex_);
  kubelet_settings_ = std::move(answer);
}

void TestNode::Register() {
  kubelet_.emplace(paths());
  kubelet_->NotifyRegistration("");
}

void TestNode::Stop() {
  kubelet_.reset();
  daemon_.reset();
  stall_guard_.reset();
  pods_.reset();
}

void TestNode::Allocate(const Json& claim) {
  api.Put(api::PathOf(api::Identify(claim).ref), claim);
}

PrepareResult TestNode::Prepare(const std::string& claim) {
  PrepareResult result = kubelet_->Prepare({ClaimRef(claim)}).at(ClaimRef(claim).uid);
  if (result.ok()) prepared_[claim] = *result;
  return result;
}

absl::Status TestNode::Unprepare(const std::string& claim) {
  return kubelet_->Unprepare(ClaimRef(claim));
}

void TestNode::DeleteClaim(const std::string& claim) { api.Erase(api::PathOf(ClaimRef(claim))); }

void TestNode::StartHolder(const std::string& claim) {
  const model::ObjectRef pod = PodRef(claim);
  FakeContainer container{.id = claim, .pod = {pod.name_space, pod.name, pod.uid}};
  for (const PreparedDevice& device : prepared_.at(claim)) {
    const auto env = CdiEnv(device.cdi_id);
    if (env.empty()) FAIL("unresolvable CDI device " << device.cdi_id);
    for (const auto& [name, value] : env) {
      container.env.push_back(absl::StrFormat("%s=%s", name, value));
    }
  }
  StartContainer(container, {claim});
}

void TestNode::StartContainer(const FakeContainer& container, const std::set<std::string>& claims) {
  Must(runtime.Run(container));
  std::set<std::string>& uids = containers_[container.id];
  for (const std::string& claim : claims) uids.insert(ClaimRef(claim).uid);
}

void TestNode::RemoveContainer(const std::string& id) {
  if (containers_.erase(id) > 0) runtime.Remove(id);
}

void TestNode::PutPod(const Json& pod) { api.Put(PodPath(api::ReadPod(pod).ref), pod); }

void TestNode::DeletePod(const std::string& name) { api.Erase(PodPath(PodRef(name))); }

Json TestNode::PodObject(const std::string& name) const {
  return api.Object(PodPath(PodRef(name)));
}

void TestNode::StartInPod(const std::string& name, const std::string& container, int64_t millis,
                          const std::string& cpus) {
  const model::ObjectRef pod = pods_of_containers_[container] = PodRef(name);
  StartContainer({.id = container,
                  .pod = {pod.name_space, pod.name, pod.uid, millis},
                  .request_millis = millis,
                  .limit_millis = millis,
                  .cpus = cpus});
}

CpuSet TestNode::AutoCpus(const std::string& name) const {
  CpuSet cpus;
  for (const auto& [container, claim] : ledger::AutoClaimsOf(StoredLedger(), PodRef(name))) {
    cpus |= claim->cpus();
  }
  return cpus;
}

CpuSet TestNode::Launch(const std::string& claim, const std::vector<Result>& results,
                        const Json& cpu_config) {
  Allocate(AllocatedClaim(claim, results, cpu_config));
  Must(Prepare(claim));
  StartHolder(claim);
  return runtime.CpusOf(claim);
}

void TestNode::Finish(const std::string& claim) {
  RemoveContainer(claim);
  Must(Unprepare(claim));
  DeleteClaim(claim);
}

void TestNode::SetOffline(const CpuSet& cpus) {
  online_ = machine.online - cpus;
  // Swapped in by rename, so that the daemon never reads half a file.
  Must(Disk().Replace(paths().host_root / "sys/devices/system/cpu/online", online_.ToString()));
  clock.Advance(prepare::LedgerSync::kPeriod);
}

std::vector<std::string> TestNode::Breaches() const {
  const absl::StatusOr<model::Ledger> ledger = ledger::ReadLedger(paths().ledger());
  if (!ledger.ok()) return {Message(ledger.status())};
  NodeFacts facts{.ledger = *ledger,
                  .online = online_,
                  .reserved = settings.config.reserved_cpus,
                  .cores = machine.cores};
  for (Json& slice : api.Objects(kSlicesPath)) {
    if (TextAt(slice, "spec", "driver") == kDriverName) facts.slices.push_back(std::move(slice));
  }
  for (const Json& claim : api.Objects("/resourceclaims")) {
    if (api::TakesCpusOn(claim, kNodeName)) {
      facts.live_claim_uids.insert(TextAt(claim, "metadata", "uid"));
    }
  }
  for (const auto& [id, uids] : containers_) {
    ContainerFacts& added =
        facts.containers.emplace_back(ContainerFacts{id, runtime.CpusOf(id), uids});
    if (!pods_of_containers_.contains(id)) continue;
    const std::string automatic = model::AutoClaimOf(pods_of_containers_.at(id), id).ref.uid;
    if (facts.ledger.contains(automatic)) added.claim_uids.insert(automatic);
  }
  for (const Json& object : api.Objects("/pods")) {
    const model::Pod pod = api::ReadPod(object);
    for (const auto& [name, spec] : pod.containers) {
      facts.live_claim_uids.insert(model::AutoClaimOf(pod.ref, name).ref.uid);
    }
  }
  std::vector<std::string> breaches = BrokenRules(facts);

  const auto specs = Must(ledger::ReadCpuSpecs(paths().cdi_dir));
  const auto is_written = [](const auto& entry) { return !entry.second->automatic(); };
  if (std::ssize(specs) != std::ranges::count_if(facts.ledger, is_written))
    breaches.emplace_back("a CDI spec is missing or extra");
  for (const auto& [path, spec] : specs) {
    const std::optional<model::Claim> claim = ledger::ClaimInSpec(spec);
    if (!claim || !facts.ledger.contains(claim->ref.uid) ||
        *facts.ledger.at(claim->ref.uid) != *claim) {
      breaches.push_back("stale CDI spec " + path.native());
    }
  }
  return breaches;
}

bool TestNode::ExpectRulesHold() {
  std::vector<std::string> breaches;
  clock.AdvanceUntil([&] { return (breaches = Breaches()).empty(); });
  CHECK(breaches == std::vector<std::string>());
  CHECK(runtime.violations() == std::vector<std::string>());
  return breaches.empty() && runtime.violations().empty();
}

model::Ledger TestNode::StoredLedger() const { return Must(ledger::ReadLedger(paths().ledger())); }

CpuSet TestNode::CpusOfClaim(const std::string& claim) const {
  const model::Ledger ledger = StoredLedger();
  const auto found = ledger.find(ClaimRef(claim).uid);
  return found == ledger.end() ? CpuSet() : found->second->cpus();
}

std::map<std::string, std::string> TestNode::CdiEnv(const std::string& cdi_id) const {
  std::vector<cdi::Device> definitions;
  for (const auto& [path, spec] : Must(ledger::ReadCpuSpecs(paths().cdi_dir))) {
    for (const cdi::Device& device : spec.devices) {
      if (cdi::DeviceId(spec.kind, device.name) == cdi_id) definitions.push_back(device);
    }
  }
  if (definitions.size() != 1) return {};
  return definitions.front().env;
}

Json TestNode::StatusData(const std::string& claim) const {
  return api.Object(api::PathOf(ClaimRef(claim)))
      .value("/status/devices/0/data"_json_pointer, Json::object());
}

Json TestNode::Device(const std::string& name) const {
  for (const Json& slice : api.Objects(kSlicesPath)) {
    for (const Json& device : At(slice, "spec", "devices")) {
      if (TextAt(device, "name") == name) return device;
    }
  }
  return {};
}

std::string TestNode::Capacity(const std::string& device) const {
  return TextAt(Device(device), "capacity", kCpuCapacity, "value");
}

void TestNode::ExpectEvent(const std::string& claim, const std::string& text) const {
  std::string lines;
  Eventually([&] {
    lines.clear();
    for (const Json& event : api.Objects("/events")) {
      if (TextAt(event, "involvedObject", "uid") != PodRef(claim).uid) continue;
      absl::StrAppendFormat(&lines, "%s: %s\n", TextAt(event, "reason"), TextAt(event, "message"));
    }
    return lines.find(text) != std::string::npos;
  });
  CHECK_THAT(lines, Catch::Contains(text));
}

std::string TestNode::Problem(const std::string& condition) {
  const status::Conditions now = Status().conditions;
  return std::map<std::string, std::string>{{"kubelet", now.kubelet},
                                            {"slices", now.slices},
                                            {"runtime", now.runtime},
                                            {"state", now.state}}
      .at(condition);
}

std::vector<std::string> TestNode::Warnings() {
  std::vector<std::string> messages;
  for (const model::Finding& warning : Status().With(model::Severity::kWarning))
    messages.push_back(warning.Message());
  return messages;
}

}  // namespace dra_cpu::testing
