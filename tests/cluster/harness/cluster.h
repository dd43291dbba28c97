// The one header that a cluster test includes.
//
//   TEST_CASE("A claimed CPU is taken from plain pods") {
//     Cluster cluster;
//     cluster.Start({Pod{.name = "plain"}, PodWith("pinned", {.cpus = 1})});
//     const CpuSet rest = cluster.Online() - cluster.CpusOf("pinned");
//     CHECK(cluster.SettledCpus("plain", rest) == rest);
//   }
//
// namespace.h has the calls for pods, objects.h their structs, driver.h the calls for the daemon
// and its release, and rig.h those for kubectl, the node's shell and the cluster's daemons.
// Every SECTION runs its test case from the top, which costs seconds here, so tell one story a
// case. A case may follow any other on its rig, while others run on other rigs. Its tags can be:
//   [api]      the container runtime plays no part in it
//   [runtime]  CI also runs it on the second version of containerd
//   [alone]    no other case runs meanwhile, since it crowds the CPUs or measures their use
//   [long]     it takes about a minute or more, so it starts early
#pragma once

#include <functional>
#include <vector>

#include "tests/cluster/harness/driver.h"
#include "tests/cluster/harness/namespace.h"
#include "tests/cluster/harness/node.h"
#include "tests/cluster/harness/objects.h"
#include "tests/cluster/harness/wait.h"
#include "tests/support/checks.h"

namespace dra_cpu::e2e {

// One test's use of a rig that has the driver installed. When it goes, it
//  - checks the node's rules, with the test's pods still there,
//  - prints the pods, their Events and the driver's log if the test has failed,
//  - undoes what the test changed, deletes its pods, and checks the rules again.
class Cluster : public Namespace {
 public:
  explicit Cluster(const Rig& rig = Rig::Current());
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // Values that a test gives to driver().Upgrade are taken back afterwards.
  Driver& driver() { return driver_; }

  CpuSet Online() const { return OnlineCpus(rig()); }
  model::Ledger Ledger() const { return ReadLedger(rig()); }

  // Stops one of the rig's daemons. It is started afterwards, unless the test has done so.
  void Stop(const std::string& daemon);

  // Runs "kubelet" or "containerd" with its configuration edited by a sed script, until the test
  // ends.
  void Reconfigure(const std::string& daemon, const std::string& edit);

  // Runs `undo` afterwards, even if the test fails: to bring a CPU back online, say, or to delete
  // an object outside the namespace. The last one given runs first.
  void Defer(std::function<void()> undo) { undo_.push_back(std::move(undo)); }

  // Fails the test unless the node comes to keep the rules of tests/invariants/invariants.h.
  // Under `driverConfig.pinning=off`, those about containers do not apply.
  void CheckRules(seconds limit = kPatience) const;

 private:
  void PrintDiagnosis() const;

  Driver driver_;
  std::vector<std::function<void()>> undo_;
  int failures_before_;
};

}  // namespace dra_cpu::e2e
