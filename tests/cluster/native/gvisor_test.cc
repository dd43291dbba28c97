#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/harness/fetched.h"

namespace dra_cpu::e2e {
namespace {

// Where any thread of a pod may run, by the kernel's word for each. The pod's cgroup and those
// below it hold them.
CpuSet CpusOfSandbox(const Cluster& cluster, const std::string& pod) {
  const std::string uid = TextAt(cluster.Get({"pod", pod}), "metadata", "uid");
  const std::string lists = ShellAtPods(cluster.rig(), absl::StrCat("uid=", uid, R"(
    for pid in $(find "$cpuset" -path "*/pod$uid*" -name cgroup.procs -exec cat {} +); do
      sed -n 's/^Cpus_allowed_list:\s*//p' /proc/$pid/task/*/status 2>/dev/null || :
    done)"));
  CpuSet cpus;
  for (const std::string& list : Words(absl::StrSplit(lists, '\n'))) cpus |= testing::Cpus(list);
  return cpus;
}

TEST_CASE("A gVisor pod stays off claimed CPUs, and one with a claim runs on its own") {
  const std::string program = Fetched("runsc");
  Cluster cluster;
  // Debian has no shim for runsc, so a script fits it to runc's. That shim waits for the end of
  // `start`'s output, and sees a container end only when the process in its own init.pid does.
  const std::string runsc = "/run/rig/files/runsc";
  cluster.rig().Shell(absl::StrCat("cat >", runsc, R"( <<'END'
#!/bin/sh
case " $* " in
  *" start "*) exec >/dev/null 2>&1 ;;
  *" kill "*) kill -KILL `cat init.pid` 2>/dev/null; exit 0 ;;
esac
exec )",
                                   program, R"( --network=none "$@"
END
chmod +x )",
                                   runsc));
  // Its name does not give it away.
  cluster.Reconfigure(
      "containerd",
      absl::StrCat(R"($a [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.strict]\n)",
                   R"(runtime_type = "io.containerd.runc.v2"\noptions = { BinaryName = ")", runsc,
                   R"(" })"));
  cluster.Defer([&] {
    cluster.Kubectl({"delete", "pods", "--all"});
    cluster.rig().Kubectl({"delete", "runtimeclass/strict"});
  });
  cluster.Apply(JsonOf(R"({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass",
                           "metadata": {"name": "strict"}, "handler": "strict"})"));
  const std::string in_sandbox = R"({"runtimeClassName": "strict"})";
  const CpuSet all = cluster.Online();
  const auto settled = [&](const std::string& pod, const CpuSet& wanted) {
    return Settled(wanted, [&] { return CpusOfSandbox(cluster, pod); });
  };

  cluster.Start(Pod{.name = "plain", .patch = in_sandbox});
  REQUIRE(CpusOfSandbox(cluster, "plain") == all);
  Pod holder = PodWith("holder", {});
  holder.patch = in_sandbox;
  cluster.Start(holder);
  const CpuSet held = model::HeldCpus(cluster.Ledger());
  CHECK(CpusOfSandbox(cluster, "plain") == all - held);
  CHECK(settled("holder", held) == held);
  Await("doctor to pass", [&] { return cluster.driver().Command({"doctor"}).ok(); });

  cluster.Delete({"holder"});
  CHECK(settled("plain", all) == all);
}

}  // namespace
}  // namespace dra_cpu::e2e
