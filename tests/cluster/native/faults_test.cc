#include "absl/strings/str_cat.h"
#include "driver/base/names.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

TEST_CASE("The ledger and the CDI specs are each restored from the other") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  cluster.Start({Pod{.name = "plain"}, PodWith("pinned", {})});
  const CpuSet held = cluster.CpusOf("pinned");
  const model::Claim claim = *cluster.Ledger().begin()->second;
  const std::string ledger = absl::StrCat(kPluginDir, "/ledger.json");
  cluster.Defer([&rig, ledger] { rig.Shell("rm -f " + ledger + ".damaged-*"); });

  const std::string torn = rig.Shell("truncate --size=-20 " + ledger + "; cat " + ledger);
  cluster.driver().Kill();
  CHECK(rig.Shell("cat " + ledger + ".damaged-1") == torn);
  CHECK(*cluster.Ledger().at(claim.ref.uid) == claim);

  rig.Shell("rm /run/cdi/*");  // As a reboot does.
  cluster.driver().Restart();
  cluster.RestartContainer("pinned");
  CHECK(cluster.CpusOf("pinned") == held);
  CHECK(cluster.EnvOf("pinned").at("DRA_CPUSET") == held.ToString());
  CHECK(cluster.CpusOf("plain") == cluster.Online() - held);
}

TEST_CASE("A pod that sets the driver's variables and annotation itself gains nothing") {
  Cluster cluster;
  cluster.Start(PodWith("pinned", {}));
  const CpuSet pool = cluster.Online() - cluster.CpusOf("pinned");

  // It has all that the holder has, but for the secret in the token.
  Pod pod{.name = "imitator"};
  for (const auto& [name, value] : cluster.EnvOf("pinned")) {
    if (!name.starts_with("DRA_")) continue;
    const bool secret = name.starts_with(kTokenVariablePrefix);
    pod.containers[0].env[name] = secret ? std::string(value.size(), '0') : value;
  }
  Json list = ToJson(std::vector{pod});
  list["items"][0]["metadata"]["annotations"]["dra.cpu/cpus"] = "exclusive";
  cluster.Apply(list);
  CHECK(cluster.CpusOf("imitator") == pool);

  cluster.driver().Kill();
  CHECK(cluster.CpusOf("imitator") == pool);
}

TEST_CASE("While the API server is down, pinning and Unprepare go on") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  Pod job = PodWith("job", {});
  job.containers[0].command = {"sh", "-c", "trap 'exit 0' TERM; sleep infinity & wait", "the-job"};
  job.patch = R"({"restartPolicy": "OnFailure"})";
  cluster.Start({Pod{.name = "plain"}, job});
  const CpuSet all = cluster.Online();
  const CpuSet held = cluster.CpusOf("job");
  const std::string plain = cluster.Inspect("plain", "printf %s $pid");
  const std::string address = TextAt(cluster.driver().GetPod(), "status", "podIP");

  const auto job_process = [&] {
    return rig.Shell(R"(grep -ls 'the-jo[b]' /proc/[0-9]*/cmdline | cut -d/ -f3 | sort -n |
                        head -n1 | tr -d '\n')");
  };
  const auto cpus_of = [&](const std::string& pid) {
    return testing::Cpus(rig.Shell("sed -n 's/^Cpus_allowed_list://p' /proc/" + pid + "/status"));
  };
  const std::string first = job_process();
  REQUIRE_FALSE(first.empty());
  cluster.Stop("kube-apiserver");

  rig.Shell("kill -KILL " + first);
  std::string second;
  Await("the job's next container", [&] {
    second = job_process();
    return !second.empty() && second != first;
  });
  CHECK(cpus_of(second) == held);
  CHECK(cpus_of(plain) == all - held);

  rig.Shell("kill -TERM " + second);
  Await("Unprepare", [&] { return cluster.Ledger().empty(); });
  CHECK(Settled(all, [&] { return cpus_of(plain); }) == all);
  CHECK(rig.Shell("busybox wget -qO- http://" + address + ":8080/healthz") == "ok\n");

  rig.Start("kube-apiserver");
  cluster.driver().AwaitReady();
  cluster.Start(PodWith("after", {}));
  CHECK(cluster.CpusOf("after").size() == 1);
}

}  // namespace
}  // namespace dra_cpu::e2e
