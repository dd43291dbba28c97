#include <iostream>

#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/fetched.h"
#include "tests/cluster/numa/emulated_node.h"

namespace dra_cpu::e2e {
namespace {

const Words kTuning = {"tuning.enabled=true", "tuning.kernelThreads=true"};

Pod QuietPod(const std::string& name, int numa_node, int cpus) {
  Pod pod =
      PodWith(name, {.device_class = "quiet.numa.dra.cpu", .cpus = cpus, .numa_node = numa_node});
  pod.containers[0].command = {
      "sh", "-c", "cat /proc/irq/default_smp_affinity; trap exit TERM; sleep 9999 & wait"};
  return pod;
}

// All but the interrupts' own, which irqbalance changes too.
std::string HostMasks(const Rig& rig) {
  return rig.Shell(R"(
    cd /sys/fs/cgroup
    grep -H . /proc/irq/default_smp_affinity /sys/devices/virtual/workqueue/cpumask \
      init.scope/cpuset.cpus.effective system.slice/cpuset.cpus.effective admin.slice/cpuset.cpus.effective
    grep Cpus_allowed_list /proc/2/status
    systemctl show -p AllowedCPUs init.scope system.slice admin.slice)");
}

std::string InterruptMasks(const Rig& rig) {
  return rig.Shell("grep . /proc/irq/*/smp_affinity_list");
}

CpuSet CpusIn(const Rig& rig, const std::string& file) {
  return testing::Cpus(rig.Shell("cat " + file));
}

CpuSet CpusOfSlice(const Rig& rig, const std::string& slice) {
  return CpusIn(rig, "/sys/fs/cgroup/" + slice + "/cpuset.cpus.effective");
}

// Returns the file with the interrupt's CPUs.
std::string AimNic(const Rig& rig, int cpu) {
  return rig.Shell(
             absl::StrCat(rig.CopyToNode(SourcePath("tests/cluster/noise/aim-nic")), " ", cpu)) +
         "/smp_affinity_list";
}

Json NoiseOn(const Cluster& cluster, const std::string& pod) {
  const Rig& rig = cluster.rig();
  Json noise = JsonOf(
      cluster.Inspect(pod, absl::StrCat(rig.CopyToNode(SourcePath("tests/cluster/noise/count")),
                                        " ", cluster.CpusOf(pod).ToString(), " $cpuset ",
                                        rig.CopyToNode(DRA_CPU_NOISE_LOAD))));
  std::cout << "Noise on " << pod << ": " << Dump(noise) << '\n';
  return noise;
}

// Empty while it does not answer.
CpuSet BannedByIrqbalance(const Rig& rig) {
  const std::string answer =
      rig.TryShell("printf setup | socat -t 15 - UNIX-CONNECT:$(echo /run/irqbalance/*.sock)").out;
  return CpuSet::ParseMask(answer.substr(answer.rfind(' ') + 1)).value_or(CpuSet());
}

void StartUnit(Cluster& cluster, const std::string& name, const std::string& arguments) {
  const Rig& rig = cluster.rig();
  cluster.Defer([&rig, name] { rig.TryShell("systemctl stop " + name); });
  rig.Shell("systemd-run --quiet --unit=" + name + " " + arguments);
}

// One story, since each change of the chart takes a minute here.
TEST_CASE("Quiet claims keep the host off their CPUs, and give everything back") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  cluster.driver().Upgrade(kTuning);
  StartUnit(cluster, "admin", "--slice=admin.slice sleep infinity");
  rig.Shell("systemctl set-property --runtime admin.slice AllowedCPUs=4-9");
  const CpuSet all = cluster.Online();

  // A plain claim has the host on its CPUs.
  cluster.Start(PodWith("plain", {.cpus = 2, .numa_node = 1}));
  const std::string nic = AimNic(rig, cluster.CpusOf("plain").front());
  const Json noisy = NoiseOn(cluster, "plain");
  CHECK(noisy["hostSwitches"] > 20);
  CHECK(noisy["kernelThreadSwitches"] > 5);
  CHECK(noisy["deviceInterrupts"] > 20);
  cluster.Delete({"plain"});
  const auto all_masks = [&] { return HostMasks(rig) + InterruptMasks(rig); };
  const std::string before = all_masks();

  // Two claims overlap in time, and one is mixed and cannot avoid the disk's interrupt.
  Pod mixed = QuietPod("mixed", 0, 2);
  mixed.containers[0].cpu_request = "2500m";
  cluster.Start({QuietPod("first", 1, 2), mixed});
  const CpuSet first = cluster.CpusOf("first");
  const CpuSet second = testing::Cpus(cluster.EnvOf("mixed").at("DRA_CPUSET"));
  CHECK_FALSE(OrThrow(CpuSet::ParseMask(cluster.Kubectl({"logs", "first"}))).Intersects(first));
  CHECK(cluster.CpusOf("mixed") == IdlePool() - first);
  CHECK(CpusOfSlice(rig, "system.slice") == all - first - second);
  CHECK(CpusOfSlice(rig, "admin.slice") == CpuSet::Range(4, 9) - first);
  const std::string managed = "takes managed interrupts for other CPUs";
  const auto status_of = [&](const std::string& pod) {
    return Dump(At(cluster.ClaimOf(pod), "status", "devices"));
  };
  Await("the shortfall in the status",
        [&] { return status_of("mixed").find(managed) != std::string::npos; });
  CHECK_THAT(status_of("first"), !Catch::Contains("notTuned"));
  CHECK_THAT(Dump(AskDriver(cluster, {"doctor"})), Catch::Contains(managed));

  cluster.driver().Kill();
  cluster.Delete({"first"});
  CHECK(Settled(all - second, [&] { return CpusOfSlice(rig, "system.slice"); }) == all - second);
  cluster.Delete({"mixed"});
  CHECK(Settled(before, all_masks) == before);

  // A claim stays quiet whatever the host does.
  const std::string host_before = HostMasks(rig);
  const CpuSet own_ban = {12, 13};
  StartUnit(cluster, "irqbalance",
            "-p RuntimeDirectory=irqbalance -E IRQBALANCE_BANNED_CPULIST=12-13 " +
                rig.CopyToNode(Fetched("irqbalance")) + " --foreground --interval 2");
  cluster.Start(QuietPod("quiet", 1, 2));
  const CpuSet quiet = cluster.CpusOf("quiet");
  const auto banned = [&] { return BannedByIrqbalance(rig); };
  CHECK(Settled(own_ban | quiet, banned) == (own_ban | quiet));
  rig.Shell("systemctl restart irqbalance; systemctl daemon-reload");
  StartUnit(cluster, "late", "--slice=late.slice sleep infinity");
  CHECK(Settled(own_ban | quiet, banned) == (own_ban | quiet));
  CHECK(Settled(all - quiet, [&] { return CpusOfSlice(rig, "late.slice"); }) == all - quiet);
  AimNic(rig, quiet.front());
  Await("the interrupt to leave", [&] { return !CpusIn(rig, nic).Intersects(quiet); });

  const Json noise = NoiseOn(cluster, "quiet");
  INFO(Dump(noise));
  CHECK(noise["hostSwitches"] == 0);
  CHECK(noise["kernelThreadSwitches"] == 0);
  CHECK(noise["deviceInterrupts"] == 0);

  // This starts kernel threads, which inherit the narrowed CPUs.
  rig.Shell("echo 1 >/sys/class/net/eth0/threaded; echo 0 >/sys/class/net/eth0/threaded");
  const auto new_thread = [&] {
    return testing::Cpus(rig.Shell(
        "sed -n 's/^Cpus_allowed_list://p' $(grep -ls '^Name:.napi/' /proc/*/status | head -1)"));
  };
  CHECK(Settled(all - quiet, new_thread) == all - quiet);

  // `release` undoes it under the running pod.
  cluster.driver().Upgrade(kTuning + Words{"uninstall.releaseCPUs=true"});
  CHECK(HostMasks(rig) == host_before);
  CHECK(new_thread() == all);
  CHECK(CpusOfSlice(rig, "late.slice") == all);
  CHECK(Settled(own_ban, banned) == own_ban);
  cluster.driver().Upgrade({});
}

}  // namespace
}  // namespace dra_cpu::e2e
