#include "absl/strings/str_format.h"
#include "driver/enforce/host/host_slices.h"
#include "driver/enforce/host/interrupts.h"
#include "driver/enforce/host/kernel_threads.h"
#include "driver/enforce/host/workqueues.h"
#include "tests/driver/host/host_tree.h"

namespace dra_cpu::testing {

using Catch::Contains;

TEST_CASE("A kernel mask has no spare word") {
  CHECK(host::KernelMask(Cpus("0-1,4-15")) == "fff3");
  CHECK(host::KernelMask(Cpus("31")) == "80000000");
  CHECK(host::KernelMask(Cpus("1,64")) == "1,00000000,00000002");
}

TEST_CASE("Interrupts and workqueues leave quiet CPUs, and return whichever claim ends first") {
  HostTree tree;
  const auto before = tree.Files();
  host::Interrupts interrupts(tree.host());
  host::Workqueues workqueues(tree.host());
  const auto masks_with = [&](const Claims& claims) {
    tree.Reconcile(interrupts, claims);
    tree.Reconcile(workqueues, claims);
    return std::vector{tree.Read("proc/irq/30/smp_affinity_list"),
                       tree.Read("proc/irq/31/smp_affinity_list"),
                       tree.Read("proc/irq/default_smp_affinity"),
                       tree.Read("sys/devices/virtual/workqueue/cpumask")};
  };
  using Masks = std::vector<std::string>;
  CHECK(masks_with({{"4-5", kQuiet}, {"2-3", {}}}) == Masks{"0-3,6-15", "6-7", "ffcf", "ffce"});
  CHECK(masks_with({{"4-5", kQuiet}, {"6-7", kQuiet}}) ==
        Masks{"0-3,8-15", "0-3,8-15", "ff0f", "ff0e"});
  if (GENERATE(true, false)) {
    CHECK(masks_with({{"6-7", kQuiet}}) == Masks{"0-5,8-15", "4", "ff3f", "ff3e"});
  } else {
    CHECK(masks_with({{"4-5", kQuiet}}) == Masks{"0-3,6-15", "6-7", "ffcf", "ffce"});
  }
  masks_with({});
  CHECK(tree.Files() == before);
  CHECK_FALSE(tree.HasJournal());
}

TEST_CASE("What the host writes meanwhile is steered too, and is what comes back") {
  HostTree tree;
  host::Interrupts interrupts(tree.host());
  tree.Reconcile(interrupts, {{"2-3", kQuiet}});
  tree.Set("proc/irq/30/smp_affinity_list", "0-3");       // A driver has reset its queues.
  tree.Set("proc/irq/32/smp_affinity_list", "0-1,4-15");  // A new one has copied the default.
  tree.Set("proc/irq/33/smp_affinity_list", "0-1");       // And this one, within its NUMA node.
  tree.Reconcile(interrupts, {{"2-3", kQuiet}});
  CHECK(tree.Read("proc/irq/30/smp_affinity_list") == "0-1");
  tree.Reconcile(interrupts, {});
  CHECK(tree.Read("proc/irq/30/smp_affinity_list") == "0-3");
  CHECK(tree.Read("proc/irq/32/smp_affinity_list") == "0-15");
  CHECK(tree.Read("proc/irq/33/smp_affinity_list") == "0-3");
}

TEST_CASE("After a kill at any write, the next daemon gives every mask back") {
  const Claims at_restart = GENERATE(Claims{}, Claims{{"6-7", kQuiet}});
  for (int changes = 0;; ++changes) {
    CAPTURE(changes);
    HostTree tree;
    const auto before = tree.Files();
    tree.changes_until_kill = changes;
    host::Interrupts killed(tree.host());
    for (const Claims& claims : {Claims{{"4-5", kQuiet}}, Claims{{"4-5", kQuiet}, {"6-7", kQuiet}},
                                 Claims{{"6-7", kQuiet}}, Claims{}}) {
      tree.Reconcile(killed, claims);
    }
    const bool was_killed = std::exchange(tree.changes_until_kill, std::nullopt) < 0;

    host::Interrupts next(tree.host());
    tree.Reconcile(next, at_restart);
    CHECK(tree.Read("proc/irq/30/smp_affinity_list") == (at_restart.empty() ? "0-15" : "0-5,8-15"));
    tree.Reconcile(next, {});
    REQUIRE(tree.Files() == before);
    if (was_killed) continue;
    CHECK(changes > 15);
    break;
  }
}

TEST_CASE(
    "An undo that takes two steps, as systemd's does, is repeated after a kill between them") {
  // As with a slice, the first step already makes the mask read as restored.
  struct TwoSteps : host::MaskEnforcer {
    TwoSteps(HostTree& tree, std::vector<std::string>& log, bool dies)
        : MaskEnforcer(tree.host(), "two-steps"), files(tree), steps(log), killed(dies) {}
    std::string_view subject() const override { return "workqueues"; }
    absl::StatusOr<std::vector<host::Mask>> List(const host::Wanted&, model::Findings&) override {
      return std::vector<host::Mask>{{"unit", Cpus(files.Read("proc/irq/30/smp_affinity_list"))}};
    }
    absl::Status Set(const std::string&, const CpuSet& cpus) override {
      files.Set("proc/irq/30/smp_affinity_list", cpus.ToString());
      if (killed && cpus.size() == 16) return absl::AbortedError("killed");
      steps.push_back(cpus.ToString());
      return absl::OkStatus();
    }
    HostTree& files;
    std::vector<std::string>& steps;
    bool killed;
  };
  HostTree tree;
  std::vector<std::string> finished;
  TwoSteps first(tree, finished, true);
  tree.Reconcile(first, {{"2-3", kQuiet}});
  tree.Reconcile(first, {});
  TwoSteps next(tree, finished, false);
  tree.Reconcile(next, {});
  CHECK(finished == std::vector<std::string>{"0-1,4-15", "0-15"});
  CHECK_FALSE(tree.HasJournal());
}

TEST_CASE("The journal of another boot is ignored") {
  HostTree tree;
  host::Workqueues before_reboot(tree.host());
  tree.Reconcile(before_reboot, {{"2-3", kQuiet}});
  tree.Set("proc/sys/kernel/random/boot_id", "second-boot");
  host::Workqueues after_reboot(tree.host());
  tree.Reconcile(after_reboot, {});
  CHECK(tree.Read("sys/devices/virtual/workqueue/cpumask") == "fff2");
}

TEST_CASE("With a full disk nothing is steered, and everything can still be undone") {
  HostTree tree;
  const auto before = tree.Files();
  host::Interrupts interrupts(tree.host());
  tree.full_folder = "tuning";
  CHECK(tree.Reconcile(interrupts, {{"2-3", kQuiet}}) ==
        "interrupts may still use quiet CPUs 2-3: no space\n");
  CHECK(tree.Files() == before);
  tree.full_folder = "";
  CHECK(tree.Reconcile(interrupts, {{"2-3", kQuiet}}) == "");
  tree.full_folder = "tuning";
  CHECK(tree.Reconcile(interrupts, {}) == "");
  CHECK(tree.Files() == before);
}

TEST_CASE("What cannot be steered is named, and the rest is steered") {
  HostTree tree;
  host::Interrupts interrupts(tree.host());
  CHECK(host::CpusOfSharedInterrupts(tree.dir.path(), tree.machine) == Cpus("4-5"));
  CHECK_THAT(tree.Reconcile(interrupts, {{"4-5", kQuiet}}),
             Contains("quiet CPU 5 takes managed interrupts for other CPUs: 40 (nvme0q2)"));
  CHECK(tree.Read("proc/irq/40/smp_affinity_list") == "4-7");
  CHECK(tree.Reconcile(interrupts, {{"4-7", kQuiet}}) == "");

  tree.Set("sys/class/net/eth0/queues/rx-0/rps_cpus", "0f00");
  tree.full_folder = "30";
  CHECK_THAT(tree.Reconcile(interrupts, {{"8-9", kQuiet}}),
             Contains("RPS sends packets of eth0 to quiet CPUs 8-9") &&
                 Contains("no vector left for interrupt 30"));
  CHECK(tree.Read("proc/irq/default_smp_affinity") == "fcff");
}

TEST_CASE("A node without cgroup v2 or systemd says so, and only while a claim is quiet") {
  HostTree tree;
  host::HostSlices slices(tree.host());
  CHECK_THAT(tree.Reconcile(slices, {{"2-3", kQuiet}}), Contains("only with cgroup v2"));
  tree.Set("sys/devices/system/cpu/possible", "0-15");
  tree.Set("sys/fs/cgroup/cgroup.controllers", "cpuset");
  for (const std::string cgroup :
       {"kubepods", "kubelet.slice", "kubelet.slice/kubelet-kubepods.slice", "legacy"}) {
    tree.Set("sys/fs/cgroup/" + cgroup + "/cgroup.events", "populated 1");
  }
  CHECK_THAT(
      tree.Reconcile(slices, {{"2-3", kQuiet}}),
      Contains("needs systemd and D-Bus") && !Contains("cgroup kubepods") &&
          Contains("cgroup kubelet.slice may still use quiet CPUs 2-3, as it also holds pods") &&
          Contains("cgroup legacy may still use quiet CPUs 2-3, as it is not a unit"));
  CHECK(tree.Reconcile(slices, {}) == "");
}

TEST_CASE("Only movable kernel threads are steered, each within its own CPUs") {
  HostTree tree;
  const auto allow = [&](int pid, const CpuSet& cpus) {
    tree.Set(absl::StrFormat("proc/%d/status", pid),
             "Cpus_allowed:\tffff\nCpus_allowed_list:\t" + cpus.ToString() + "\nMems_allowed:\t1");
  };
  const auto add = [&](int pid, const char* name, uint32_t flags, const char* cpus) {
    tree.Set(
        absl::StrFormat("proc/%d/stat", pid),
        absl::StrFormat("%d (%s) S 2 0 0 0 -1 %d 0 0 0 0 0 0 0 0 20 0 1 0 77 0", pid, name, flags));
    allow(pid, Cpus(cpus));
  };
  add(2, "kthreadd", 0x208040, "0-15");
  add(30, "kswapd1", 0x220840, "4-7");
  add(31, "ksoftirqd/4", 0x4208040, "4");
  add(32, "irq/9-acpi", 0x208040, "0-15");
  add(33, "odd) S 2 0 0 0 -1 2097152", 0x400100, "0-15");
  add(40, "jbd2/vda", 0x208040, "0-15");
  const auto before = tree.Files();
  std::filesystem::remove_all(tree.host().own_proc / "40");
  std::map<int, CpuSet> set;
  host::KernelThreads threads(tree.host(), [&](int pid, const CpuSet& cpus) {
    allow(pid, set[pid] = cpus);
    return absl::OkStatus();
  });
  CHECK(tree.Reconcile(threads, {{"4-5", kQuiet}}) == "");
  CHECK(set == decltype(set){{2, Cpus("0-3,6-15")}, {30, Cpus("6-7")}});
  add(40, "jbd2/vda", 0x208040, "0-3,6-15");  // It starts now, with its parent's CPUs.

  host::KernelThreads not_allowed(tree.host(), nullptr);
  CHECK_THAT(tree.Reconcile(not_allowed, {}),
             Contains("did not get their CPUs back") && Contains("tuning.kernelThreads=true"));
  tree.Reconcile(threads, {});
  CHECK(tree.Files() == before);
}

TEST_CASE("Beside an isolated partition, workqueues get back the mask that had been asked for") {
  HostTree tree;
  const std::string mask = "sys/devices/virtual/workqueue/cpumask";
  // As the kernel does, with CPUs 12-15 in the partition.
  const auto take_effect = [&] {
    const std::string written = tree.Read(mask);
    tree.Set(mask + "_requested", written);
    tree.Set(mask, written.substr(1));
  };
  take_effect();
  host::Workqueues workqueues(tree.host());
  tree.Reconcile(workqueues, {{"4-5", kQuiet}});
  REQUIRE(tree.Read(mask) == "ffce");
  take_effect();
  tree.Reconcile(workqueues, {});
  CHECK(tree.Read(mask) == "fffe");
}

}  // namespace dra_cpu::testing
