#include "driver/enforce/cgroups.h"

#include "driver/enforce/pod_quotas.h"
#include "tests/support/checks.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {

TEST_CASE("A container's CPUs are read under either cgroup version and driver") {
  const auto [given, folder] = GENERATE(table<std::string, std::string>({
      {"/kubepods/burstable/pod1/abc", "kubepods/burstable/pod1/abc"},
      {"kubepods-burstable-pod1_2.slice:cri-containerd:abc",
       "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice/"
       "cri-containerd-abc.scope"},
      {":crio:abc", "system.slice/crio-abc.scope"},
      {"-.slice:crio:abc", "crio-abc.scope"},
      {"/odd:but:plain", "odd:but:plain"},
  }));
  const TempDir root;
  CHECK(absl::IsNotFound(enforce::Cgroups(root.path()).ReadCpus(given).status()));
  const std::string file = GENERATE(false, true) ? folder + "/cpuset.cpus.effective"
                                                 : "cpuset/" + folder + "/cpuset.effective_cpus";
  WriteText(root / ("sys/fs/cgroup/" + file), "0-2,5\n");
  CHECK(Must(enforce::Cgroups(root.path()).ReadCpus(given)) == Cpus("0-2,5"));
}

TEST_CASE("The cgroup of all pods is found from a container, wherever it is") {
  const auto [container, folder] = GENERATE(table<std::string, std::string>({
      {"/custom/kubepods/burstable/pod1/abc", "custom/kubepods"},
      {"kubepods-pod1.slice:crio:abc", "kubepods.slice"},
      {"kubelet-kubepods-pod1.slice:crio:abc", "kubelet.slice/kubelet-kubepods.slice"},
  }));
  const TempDir root;
  WriteText(root / ("sys/fs/cgroup/" + folder + "/cpuset.cpus.effective"), "2-5\n");
  CHECK(Must(enforce::Cgroups(root.path()).ReadKubepodsCpus(container)) == Cpus("2-5"));
}

TEST_CASE("A pod's weight is raised in either cgroup version, and never lowered") {
  const auto [file, before, after] = GENERATE(table<std::string, std::string, std::string>({
      {"pod/cpu.weight", "2\n", "1250\n"},
      {"pod/cpu.weight", "5000\n", "5000\n"},
      {"cpu/pod/cpu.shares", "51\n", "32768\n"},
  }));
  const TempDir root;
  const auto path = WriteText(root / ("sys/fs/cgroup/" + file), before);
  Must(enforce::Cgroups(root.path()).RaisePodWeight("/pod/abc", 32));
  CHECK(ReadText(path) == after);
}

TEST_CASE("A pod's quota is lifted once all its containers are exclusive, and not before") {
  const auto [file, capped, lifted] = GENERATE(table<std::string, std::string, std::string>({
      {"pod/cpu.max", "200000 100000\n", "max"},
      {"cpu/pod/cpu.cfs_quota_us", "200000\n", "-1"},
  }));
  const TempDir root;
  const auto path = WriteText(root / ("sys/fs/cgroup/" + file), capped);
  const state::PodContainer claiming{.claims = {{"db"}}};
  const auto pod = std::make_shared<state::Pod>(state::Pod{
      .containers = {{"init", {.runs_first = true}}, {"app", claiming}, {"sidecar", claiming}}});
  const enforce::Cgroups cgroups(root.path());
  enforce::PodQuotas quotas(cgroups);
  const auto quota_with = [&](const std::map<std::string, bool>& exclusive_by_name) {
    auto plan = std::make_shared<pinning::NodePlan>();
    for (const auto& [name, exclusive] : exclusive_by_name) {
      plan->containers.push_back({.container = {.name = name, .cgroups_path = "/pod/" + name},
                                  .pod = pod,
                                  .wanted = {.resources = {.unlimited = exclusive}}});
    }
    CHECK(quotas.Reconcile(plan, enforce::Trigger::kChange).warnings.empty());
    return ReadText(path);
  };
  CHECK(quota_with({{"app", true}}) == capped);
  CHECK(quota_with({{"app", true}, {"sidecar", false}}) == capped);
  CHECK(quota_with({{"init", false}}) == capped);
  pod->request_millis = 2000;  // The others may then have no limit of their own.
  CHECK(quota_with({{"init", true}}) == capped);
  pod->request_millis = 0;
  if (GENERATE(true, false)) {
    CHECK_THAT(quota_with({{"app", true}, {"sidecar", true}}), Catch::StartsWith(lifted));
  } else {
    CHECK_THAT(quota_with({{"init", true}}), Catch::StartsWith(lifted));
  }
}

TEST_CASE("A bad cgroup path or file is an error") {
  const TempDir root;
  WriteText(root / "sys/fs/cgroup/cpuset.cpus.effective", "0-7\n");
  const auto file = WriteText(root / "sys/fs/cgroup/bad/cpuset.cpus.effective", "zero\n");
  CHECK(absl::IsNotFound(enforce::Cgroups(root.path()).ReadCpus("").status()));
  CHECK_THAT(ErrorOf(enforce::Cgroups(root.path()).ReadCpus("/bad/..")),
             Catch::Contains("leads out"));
  CHECK_THAT(ErrorOf(enforce::Cgroups(root.path()).ReadCpus("/bad")), Catch::Contains(file));
}

}  // namespace dra_cpu::testing
