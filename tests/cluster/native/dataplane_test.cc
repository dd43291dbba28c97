#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/harness/fetched.h"

namespace dra_cpu::e2e {
namespace {

// Its one file is a static `sleep`.
constexpr char kPackBareImage[] = R"sh(
install -D "$(command -v busybox)" "$1/root/sleep"
"$0" "$1/root" localhost/bare:test "$1/image.tar" /sleep)sh";

constexpr char kPrintThreads[] = R"sh(
for task in /proc/$pid/task/*; do
  echo "$(cat "$task/comm"):$(sed -n 's/^Cpus_allowed_list:\s*//p' "$task/status")"
done)sh";

TEST_CASE("dra-cpu-exec works in an image with no shell and no C library") {
  Cluster cluster;
  const testing::TempDir work;
  cluster.rig()
      .Exec({"sh", "-ec", kPackBareImage, SourcePath("manifests/image/pack"), work.path()})
      .Checked();
  cluster.rig().ImportImage(work / "image.tar");

  Pod pod = PodWith("bare", {.parameters = R"({"shared": "always"})"});
  pod.containers.clear();
  for (const char* kind : {"exclusive", "shared"}) {
    pod.containers.push_back({.name = kind,
                              .image = "localhost/bare:test",
                              .command = {"/opt/dra-cpu/bin/dra-cpu-exec", "--cpus", kind,
                                          "--memory", "local", "--", "/sleep", "infinity"}});
  }
  cluster.Start(pod);

  const CpuSet held = model::HeldCpus(cluster.Ledger());
  const auto env = cluster.EnvOf("bare", "shared");
  const CpuSet shared = testing::Cpus(env.at("DRA_SHARED_CPUSET"));
  CHECK(cluster.SettledCpus("bare", held, "exclusive") == held);
  CHECK(cluster.SettledCpus("bare", shared, "shared") == shared);
  CHECK_THAT(cluster.Inspect("bare", "grep stack /proc/$pid/numa_maps", "shared"),
             Catch::Contains(" bind:" + env.at("DRA_NUMA_MEMORY_NODES") + " "));
}

TEST_CASE("In the DPDK example, testpmd's worker has the exclusive CPU to itself") {
  Cluster cluster;
  cluster.rig().ImportImage(Fetched("dpdk-image"));
  const std::string example =
      absl::StrReplaceAll(testing::ReadText(SourcePath("manifests/examples/dpdk.yaml")),
                          {{R"("5")", R"("1")"},
                           {R"("5.5")", R"("1.5")"},
                           {"registry.example/dpdk:22.11", "localhost/dpdk:test"}});
  cluster.TryKubectl({"create", "--filename=-"}, example).Checked();
  Await("packets to be forwarded", [&] {
    const std::string log = cluster.TryKubectl({"logs", "dpdk"}).out;
    return absl::StrContains(log, "io packet forwarding") && absl::StrContains(log, "RX-packets");
  });

  const CpuSet held = model::HeldCpus(cluster.Ledger());
  const std::string threads = cluster.Inspect("dpdk", kPrintThreads, "testpmd");
  CAPTURE(threads);
  std::vector<CpuSet> workers;
  CpuSet others;
  for (const auto line : absl::StrSplit(threads, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> thread = absl::StrSplit(line, ':');
    if (absl::StrContains(thread.first, "worker")) {
      workers.push_back(testing::Cpus(thread.second));
    } else {
      others |= testing::Cpus(thread.second);
    }
  }
  CHECK(workers == std::vector{held});
  CHECK(others == testing::Cpus(cluster.EnvOf("dpdk", "testpmd").at("DRA_SHARED_CPUSET")));
  CHECK_FALSE(others.Intersects(held));
}

}  // namespace
}  // namespace dra_cpu::e2e
