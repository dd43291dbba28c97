#include "driver/runtime/cgroup.h"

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
  CHECK(absl::IsNotFound(runtime::ReadCgroupCpus(root.path(), given).status()));
  const std::string file = GENERATE(false, true) ? folder + "/cpuset.cpus.effective"
                                                 : "cpuset/" + folder + "/cpuset.effective_cpus";
  WriteText(root / ("sys/fs/cgroup/" + file), "0-2,5\n");
  CHECK(Must(runtime::ReadCgroupCpus(root.path(), given)) == Cpus("0-2,5"));
}

TEST_CASE("A bad cgroup path or file is an error") {
  const TempDir root;
  WriteText(root / "sys/fs/cgroup/cpuset.cpus.effective", "0-7\n");
  const auto file = WriteText(root / "sys/fs/cgroup/bad/cpuset.cpus.effective", "zero\n");
  CHECK(absl::IsNotFound(runtime::ReadCgroupCpus(root.path(), "").status()));
  CHECK_THAT(ErrorOf(runtime::ReadCgroupCpus(root.path(), "/bad/..")),
             Catch::Contains("leads out"));
  CHECK_THAT(ErrorOf(runtime::ReadCgroupCpus(root.path(), "/bad")), Catch::Contains(file));
}

}  // namespace dra_cpu::testing
