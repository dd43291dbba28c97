#define CATCH_CONFIG_EXTERNAL_INTERFACES  // For the listener.

#include "tests/cluster/harness/cluster.h"

#include <algorithm>
#include <exception>
#include <iostream>
#include "absl/strings/str_cat.h"

namespace dra_cpu::e2e {
namespace {

// Catch2 tells only its listeners whether a test has failed so far.
struct FailureCounter : Catch::TestEventListenerBase {
  using TestEventListenerBase::TestEventListenerBase;

  bool assertionEnded(const Catch::AssertionStats& stats) override {
    if (!stats.assertionResult.isOk()) ++failures;
    return true;
  }

  static inline int failures = 0;
};

// Runs one step of the clean-up. If it fails, so does the test, and the next step still runs.
void Attempt(const std::function<void()>& step) noexcept {
  try {
    step();
  } catch (const std::exception& error) {
    FAIL_CHECK("after the test: " << error.what());
  }
}

CpuSet ReservedCpus(const Words& values) {
  constexpr std::string_view kKey = "driverConfig.reservedCPUs=";
  for (std::string value : values) {
    if (!value.starts_with(kKey)) continue;
    std::erase_if(value, [](char c) { return c == '\\' || c == '{' || c == '}'; });  // --set's own.
    return OrThrow(CpuSet::Parse(value.substr(kKey.size())));
  }
  return {};
}

}  // namespace

CATCH_REGISTER_LISTENER(FailureCounter)

Cluster::Cluster(const Rig& rig)
    : Namespace(rig), driver_(rig), failures_before_(FailureCounter::failures) {}

Cluster::~Cluster() {
  const auto failed = [&] {
    return std::uncaught_exceptions() > 0 || FailureCounter::failures > failures_before_;
  };
  if (!failed()) Attempt([&] { CheckRules(); });
  if (failed()) Attempt([&] { PrintDiagnosis(); });
  std::for_each(undo_.rbegin(), undo_.rend(), Attempt);
  if (!driver_.values().empty()) Attempt([&] { driver_.Upgrade({}); });
  Attempt([&] {
    Remove();
    CheckRules();
  });
  driver_.AwaitPolicies();  // The next test must not meet this one's.
}

void Cluster::Stop(const std::string& daemon) {
  Defer([this, daemon] { rig().Start(daemon); });
  rig().Stop(daemon);
}

void Cluster::Reconfigure(const std::string& daemon, const std::string& edit) {
  const std::string path =
      daemon == "kubelet" ? "/run/rig/kubelet.yaml" : "/run/rig/containerd.toml";
  const auto restart_after = [this, daemon](const std::string& script) {
    rig().Shell(script);
    rig().Restart(daemon);
    driver_.AwaitReady();
  };
  Defer([=] { restart_after(absl::StrCat("mv ", path, ".kept ", path)); });
  restart_after(absl::StrCat("sed -i.kept '", edit, "' ", path));
}

void Cluster::CheckRules(seconds limit) const {
  const bool pins = std::ranges::count(driver_.values(), "driverConfig.pinning=off") == 0;
  const auto read = [&] {
    testing::NodeFacts facts = GatherFacts(rig());
    if (!pins) facts.containers.clear();
    facts.reserved = ReservedCpus(driver_.values());
    return testing::BrokenRules(facts);
  };
  const Words broken_rules = Settled(Words(), read, limit);
  CHECK(broken_rules == Words());
}

void Cluster::PrintDiagnosis() const {
  std::cerr << TryKubectl({"get", "pods,resourceclaims,events"}).out << "The cluster's logs are in "
            << rig().LogDir() << ". The end of the driver's:\n";
  constexpr size_t kTailBytes = 8000;
  const std::string log = driver_.Logs();
  std::cerr << log.substr(log.size() - std::min(log.size(), kTailBytes));
}

}  // namespace dra_cpu::e2e
