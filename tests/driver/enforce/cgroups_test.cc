#include "driver/enforce/cgroups.h"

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

TEST_CASE("A pod's quota is read, lifted and put back in either cgroup version") {
  const auto [file, capped, lifted] = GENERATE(table<std::string, std::string, std::string>({
      {"pod/cpu.max", "200000 100000\n", "max\n"},
      {"cpu/pod/cpu.cfs_quota_us", "200000\n", "-1\n"},
  }));
  const TempDir root;
  const auto path = WriteText(root / ("sys/fs/cgroup/" + file), capped);
  const enforce::Cgroups cgroups(root.path());
  CHECK(Must(cgroups.ReadPodQuota("/pod/app")) == 200000);
  Must(cgroups.WritePodQuota("/pod/app", 0));
  CHECK_THAT(ReadText(path), Catch::StartsWith(lifted));
  CHECK(Must(cgroups.ReadPodQuota("/pod/app")) == 0);
  Must(cgroups.WritePodQuota("/pod/app", 20000));
  CHECK_THAT(ReadText(path), Catch::StartsWith("20000\n"));
}

TEST_CASE("A cgroup is unused only if it shows that it has had no CPU time") {
  const auto [file, text, unused] = GENERATE(table<std::string, std::string, bool>({
      {"pod/app/cpu.stat", "usage_usec 0\nuser_usec 0\n", true},
      {"pod/app/cpu.stat", "usage_usec 901\nuser_usec 0\n", false},
      {"cpuacct/pod/app/cpuacct.usage", "0\n", true},
      {"cpuacct/pod/app/cpuacct.usage", "901000\n", false},
      {"pod/other/cpu.stat", "usage_usec 0\n", false},
  }));
  const TempDir root;
  WriteText(root / ("sys/fs/cgroup/" + file), text);
  CHECK(enforce::Cgroups(root.path()).HasNeverRun("/pod/app") == unused);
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
