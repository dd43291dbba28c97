#include "tests/threads/story.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace dra_cpu::e2e {
namespace {

constexpr char kHelpers[] = "dra-cpu-helpers";

// A thread can end at any moment.
constexpr char kPrintThreads[] = R"sh(
for process in $(cat "$cpuset"/cgroup.procs); do
  for task in /proc/$process/task/*; do
    read -r name <"$task/comm" || continue
    cpus=$(sed -n 's/^Cpus_allowed_list:\s*//p' "$task/status")
    if grep -q dra-cpu-helpers "$task/cgroup"; then echo "$name $cpus capped"; else echo "$name $cpus"; fi
  done
done 2>/dev/null | LC_ALL=C sort -u)sh";

}  // namespace

Container LoadContainer(const std::string& cpus, const Words& arguments) {
  return {.cpu_limit = cpus,
          .command = Words{"/load"} + arguments,
          .patch = R"({"resources": {"limits": {"memory": "128Mi"}},
                       "volumeMounts": [{"name": "load", "mountPath": "/load"}]})"};
}

Pod WithLoad(const Cluster& cluster, Pod pod) {
  pod.patch = absl::StrFormat(R"({"volumes": [{"name": "load", "hostPath": {"path": "%s"}}]})",
                              cluster.rig().CopyToNode(BuildDir() / "tests/thread_load"));
  return pod;
}

std::string ThreadsOf(const Cluster& cluster, const std::string& pod,
                      const std::string& container) {
  return cluster.Inspect(pod, kPrintThreads, container);
}

int64_t ThrottlingsOf(const Cluster& cluster, const std::string& pod, const std::string& folder) {
  return std::stoll(
      cluster.Inspect(pod, "sed -n 's/^nr_throttled //p' $cpu/" + folder + "/cpu.stat"));
}

void FollowThreads(Cluster& cluster, const std::function<void()>& upset) {
  cluster.driver().Upgrade({"tuning.threads=true"});
  Pod pod = WithLoad(cluster, PodWith("app", {}));
  pod.containers = {LoadContainer("1200m", {"1", "2", "0"})};
  // The probe passes only once it has been put under the cap.
  Json patch = JsonOf(pod.containers[0].patch);
  patch["startupProbe"] = JsonOf(R"({"timeoutSeconds": 120, "periodSeconds": 1, "exec": {"command":
      ["sh", "-c", "until grep -q dra-cpu-helpers /proc/$$$$/cgroup; do sleep 0.2; done"]}})");
  pod.containers[0].patch = patch.dump();
  cluster.Start(pod);
  cluster.Kubectl({"wait", "pod/app", "--for=condition=Ready", "--timeout=2m"});
  const CpuSet held = model::HeldCpus(cluster.Ledger());
  const CpuSet shared = testing::Cpus(cluster.EnvOf("app").at("DRA_SHARED_CPUSET"));
  REQUIRE(shared.size() == 1);
  const auto expect = [&](const char* moment, const std::string& threads, const std::string& cap) {
    INFO(moment);
    CHECK(Settled(threads, [&] { return ThreadsOf(cluster, "app"); }) == threads);
    CHECK(Settled(cap, [&] { return cluster.QuotaOf("app", kHelpers); }) == cap);
    CHECK(cluster.QuotaOf("app") == "max");
  };
  const auto capped = [&](const char* name, const CpuSet& cpus) {
    return absl::StrCat(name, " ", cpus.ToString(), " capped\n");
  };
  const std::string helpers = capped("helper", shared) + capped("load", shared);
  const std::string worker = "worker " + held.ToString() + "\n";

  expect("at its start", helpers + worker, "20000");
  const int64_t before = ThrottlingsOf(cluster, "app", kHelpers);
  Await("the cap to hold the helpers back",
        [&] { return ThrottlingsOf(cluster, "app", kHelpers) > before; });
  CHECK(ThrottlingsOf(cluster, "app", ".") == 0);

  cluster.Kubectl({"exec", "app", "--", "sh", "-c", "sleep 1000 </dev/null >/dev/null 2>&1 &"});
  const std::string placed = helpers + capped("sleep", shared) + worker;
  expect("with a command from kubectl exec", placed, "20000");

  cluster.Inspect("app", "kill -USR1 $pid");
  expect("with no worker", capped("load", held | shared) + capped("sleep", held | shared),
         "120000");
  cluster.Inspect("app", "kill -USR2 $pid");
  expect("with new threads", placed, "20000");

  upset();
  cluster.driver().Kill();
  expect("under a new daemon", placed, "20000");
  cluster.Inspect("app", "kill -USR1 $pid");
  expect("whose worker ends", capped("load", held | shared) + capped("sleep", held | shared),
         "120000");
  cluster.Inspect("app", "kill -USR2 $pid");
  expect("and starts again", placed, "20000");
  CHECK(ThrottlingsOf(cluster, "app", ".") == 0);
  CHECK(Settled(std::string("max"), [&] { return cluster.QuotaOf("app", ".."); }) == "max");
  CHECK_THAT(cluster.EventsOf("app"),
             !Catch::Contains("CPULimitThrottles") && !Catch::Contains("CPUThreadsNotPlaced"));

  // A large machine can make such a name, which is too long for other file systems.
  cluster.Inspect("app", "mkdir $cpu/dra-cpu-helpers/own_$(seq -s, 0 2 766)_claim_1_rest_0");
  cluster.driver().Upgrade({"tuning.threads=true", "uninstall.releaseCPUs=true"});
  const std::string all = " " + cluster.CpusOf("app").ToString() + "\n";
  CHECK(cluster.CpusOf("app").Contains(held | shared));
  CHECK_THAT(ThreadsOf(cluster, "app"),
             Catch::Contains("helper" + all + "load" + all + "sleep" + all));
  CHECK(cluster.Inspect("app", "find $cpu -mindepth 1 -type d").empty());
  CHECK(cluster.QuotaOf("app") == "120000");
  cluster.Inspect("app", "kill -USR1 $pid");
  cluster.driver().Upgrade({});
}

}  // namespace dra_cpu::e2e
