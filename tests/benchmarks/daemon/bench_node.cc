#include "tests/benchmarks/daemon/bench_node.h"

#include <fcntl.h>
#include <httplib.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "driver/api/claim_object.h"
#include "driver/api/connect.h"
#include "driver/base/disk.h"
#include "driver/ledger/claim_files.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

// In the rig's own network namespace.
constexpr int kDaemonPort = 18080;

std::string FreshName() {
  static int count = 0;
  return absl::StrFormat("bench-%d-%d", getpid(), ++count);
}

int64_t ProcField(pid_t pid, const std::string& file, const std::string& field) {
  const std::string text = ReadText(absl::StrFormat("/proc/%d/%s", pid, file));
  return std::stoll(text.substr(text.find(field + ":") + field.size() + 1));
}

}  // namespace

BenchNode::BenchNode(const Shape& shape)
    : paths{.host_root = dir / "host",
            .kubelet_root = dir / "kubelet",
            .cdi_dir = "/run" / dir.path().filename(),  // In memory, as on a real node.
            .nri_socket = dir / "nri.sock",
            .cri_socket = dir / "cri.sock"},
      name(FreshName()),
      api(Must(api::Connect({})).client),
      runtime({.socket = paths.nri_socket,
               .cpus = MakeMachine(shape).online,
               .cri_socket = paths.cri_socket,
               .host_root = paths.host_root}) {
  std::signal(SIGPIPE, SIG_IGN);
  // The fake kubelet's time counts as Prepare's, so its gRPC is spared Debian's debugging checks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  WriteSysfs(MakeMachine(shape), paths.host_root);
  Must(api->Send({api::Method::kPost, "/api/v1/nodes", {{"metadata", {{"name", name}}}}}));
  sync();  // So that writing the tree does not slow what is measured.
}

BenchNode::~BenchNode() {
  Stop();
  Disk().Remove(paths.cdi_dir).IgnoreError();  // It goes with the rig in any case.
}

void BenchNode::Spawn() {
  std::vector<std::string> words = {
      DRA_CPU_PROGRAM,      "run",
      "--node-name",        name,
      "--host-root",        paths.host_root,
      "--kubelet-root-dir", paths.kubelet_root,
      "--cdi-dir",          paths.cdi_dir,
      "--nri-socket",       paths.nri_socket,
      "--cri-socket",       paths.cri_socket,
      "--bind-address",     absl::StrFormat("127.0.0.1:%d", kDaemonPort)};
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (dir / "log").c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, 0600);
  const int error = posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(error == 0);
}

void BenchNode::AwaitReady() {
  if (!Eventually([&] {
        return exists(paths.report_socket()) && !Page("/metrics").empty() &&
               exists(paths.registration_socket());
      })) {
    FAIL(ReadText(dir / "log"));
  }
  kubelet_.emplace(paths);
  kubelet_->NotifyRegistration("");
  if (!Eventually([&] { return Page("/readyz") == "ok\n"; })) FAIL(Page("/readyz"));
}

void BenchNode::AwaitQuiet() const {
  int before = 0;
  do {
    before = ApiRequests();
    std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  } while (ApiRequests() != before);
}

void BenchNode::Stop() {
  kubelet_.reset();
  if (pid_ == 0) return;
  kill(pid_, SIGTERM);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
  unlink(paths.report_socket().c_str());
}

model::ObjectRef BenchNode::Allocate(const std::string& device, int cpus) {
  Json claim = R"({"spec": {"devices": {"requests": [
      {"name": "cpus", "exactly": {"deviceClassName": "machine.dra.cpu"}}]}}})"_json;
  claim["metadata"]["name"] = absl::StrFormat("%s-%d", name, ++claim_count_);
  claim = Must(api->Send(
      {api::Method::kPost, "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims", claim}));
  model::ObjectRef ref = api::Identify(claim).ref;
  claim["status"]["allocation"]["devices"]["results"].push_back(
      {{"request", "cpus"},
       {"driver", kDriverName},
       {"pool", name},
       {"device", device},
       {"shareID", ref.uid},
       {"consumedCapacity", {{kCpuCapacity, std::to_string(cpus)}}}});
  Must(api->Send({api::Method::kPut, api::PathOf(ref) + "/status", claim}));
  return ref;
}

void BenchNode::Prepare(const model::ObjectRef& claim) {
  Must(kubelet_->Prepare({claim}).at(claim.uid));
}

void BenchNode::Unprepare(const model::ObjectRef& claim) { Must(kubelet_->Unprepare(claim)); }

FakeContainer BenchNode::HolderOf(const model::ObjectRef& claim) const {
  FakeContainer container{.id = claim.name, .pod = {.uid = claim.uid}};
  const cdi::Spec spec = Must(cdi::Decode(ReadText(ledger::SpecPath(paths, {.ref = claim}))));
  for (const auto& [key, value] : spec.devices.at(0).env) {
    container.env.push_back(absl::StrFormat("%s=%s", key, value));
  }
  return container;
}

void BenchNode::RunPlainContainers(int count) {
  for (int i = 0; i < count; ++i) {
    const std::string id = absl::StrFormat("%064d", i);
    Must(runtime.Run({.id = id, .pod = {.name = "plain", .uid = id.substr(28)}}));
  }
}

int64_t BenchNode::Status(const std::string& field) const {
  return ProcField(pid_, "status", field);
}

int64_t BenchNode::ReadCalls() const { return ProcField(pid_, "io", "syscr"); }

double BenchNode::CpuMilliseconds() const {
  clockid_t clock = 0;
  timespec used{};
  REQUIRE((clock_getcpuclockid(pid_, &clock) == 0 && clock_gettime(clock, &used) == 0));
  return static_cast<double>(used.tv_sec) * 1e3 + static_cast<double>(used.tv_nsec) / 1e6;
}

int BenchNode::ApiRequests() const {
  int total = 0;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(Page("/metrics"), '\n'))) {
    if (line.starts_with("dra_cpu_api_requests_total")) {
      total += std::stoi(line.substr(line.rfind(' ')));
    }
  }
  return total;
}

std::string BenchNode::Page(const std::string& path) const {
  const httplib::Result result = httplib::Client("127.0.0.1", kDaemonPort).Get(path);
  return result ? result->body : "";
}

double Percentile(std::vector<double> samples, int percent) {
  std::ranges::sort(samples);
  return samples.at((samples.size() - 1) * percent / 100);
}

void Row(const std::string& measure, const std::string& result, const std::string& target) {
  std::cout << "| " << measure << " | " << result << " | " << target << " |\n" << std::flush;
}

}  // namespace dra_cpu::testing
