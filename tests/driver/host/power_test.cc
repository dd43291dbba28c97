#include "driver/enforce/host/power.h"

#include "tests/driver/host/host_tree.h"

namespace dra_cpu::testing {
namespace {

// Its latency, governor and preference.
std::string PowerOf(const HostTree& tree, int cpu) {
  const std::string folder = "sys/devices/system/cpu/cpu" + std::to_string(cpu);
  return tree.Read(folder + "/power/pm_qos_resume_latency_us") + " " +
         tree.Read(folder + "/cpufreq/scaling_governor") + " " +
         tree.Read(folder + "/cpufreq/energy_performance_preference");
}

}  // namespace

TEST_CASE("Power settings follow each claim, and come back after a kill at any write") {
  const Claims both = {{"2", {.idle_latency_micros = 0, .governor = "performance"}},
                       {"3", {.idle_latency_micros = 20, .energy_preference = "power"}}};
  for (int changes = 0;; ++changes) {
    CAPTURE(changes);
    HostTree tree;
    const auto before = tree.Files();
    tree.changes_until_kill = changes;
    host::Power killed(tree.host());
    tree.Reconcile(killed, both);
    tree.Reconcile(killed, {});
    const bool was_killed = std::exchange(tree.changes_until_kill, std::nullopt) < 0;

    host::Power next(tree.host());
    CHECK(tree.Reconcile(next, both) == "");
    CHECK(PowerOf(tree, 2) == "n/a performance balance_power");
    CHECK(PowerOf(tree, 3) == "20 powersave power");
    // As intel_pstate does under this governor.
    tree.Set("sys/devices/system/cpu/cpu2/cpufreq/energy_performance_preference", "performance");
    tree.Reconcile(next, both);
    CHECK(PowerOf(tree, 2) == "n/a performance performance");

    tree.Reconcile(next, {{"3", {.governor = "performance"}}});
    CHECK(PowerOf(tree, 2) == "0 powersave balance_power");
    CHECK_THAT(PowerOf(tree, 3), Catch::StartsWith("0 performance"));
    tree.Reconcile(next, {});
    REQUIRE(tree.Files() == before);
    CHECK_FALSE(tree.HasJournal());
    if (was_killed) continue;
    CHECK(changes > 8);
    break;
  }
}

TEST_CASE("A frequency policy that governs others' CPUs is left alone") {
  HostTree tree;
  host::Power power(tree.host());
  const model::Tuning fast = {.idle_latency_micros = 5, .governor = "performance"};
  CHECK_THAT(tree.Reconcile(power, {{"12-13", fast}}),
             Catch::Contains("of CPUs 12-13: its frequency policy also governs CPU 14"));
  CHECK(PowerOf(tree, 12) == "5 powersave balance_power");
  CHECK(tree.Reconcile(power, {{"12-15", fast}}) == "");
  CHECK(PowerOf(tree, 12) == "5 performance balance_power");
}

TEST_CASE("With a full disk no power setting changes, and the claim is told") {
  HostTree tree;
  tree.full_folder = "tuning";
  host::Power power(tree.host());
  CHECK_THAT(tree.Reconcile(power, {{"2", {.governor = "performance"}}}),
             Catch::Contains("no space"));
  CHECK(PowerOf(tree, 2) == "0 powersave balance_power");
}

TEST_CASE("What the performance governor hides from the list of preferences is not refused") {
  const HostTree tree;
  const std::string folder = "sys/devices/system/cpu/cpu2/cpufreq/";
  tree.Set(folder + "energy_performance_available_preferences", "performance");
  const model::Tuning asked = {.governor = "powersave", .energy_preference = "power"};
  CHECK_FALSE(host::CheckPowerSettings(tree.dir.path(), 2, asked).ok());
  tree.Set(folder + "scaling_governor", "performance");
  CHECK(host::CheckPowerSettings(tree.dir.path(), 2, asked).ok());
}

TEST_CASE("A power setting that the kernel lacks is refused by name") {
  const auto [asked, missing, refusal] = GENERATE(table<model::Tuning, std::string, std::string>({
      {{.governor = "schedutil"},
       "",
       "no `governor: schedutil`; use one of: performance powersave"},
      {{.governor = "performance"}, "cpu2/cpufreq", "needs a cpufreq driver"},
      {{.energy_preference = "power"}, "cpu2/cpufreq", "needs intel_pstate or amd-pstate"},
      {{.idle_latency_micros = 0}, "cpuidle", "needs a cpuidle driver"},
      {{.governor = "performance", .energy_preference = "power"},
       "",
       "allows no other `energyPreference`"},
  }));
  const HostTree tree;
  if (!missing.empty()) {
    Must(host::CheckPowerSettings(tree.dir.path(), 2, asked));
    std::filesystem::remove_all(tree.dir / ("sys/devices/system/cpu/" + missing));
  }
  CHECK_THAT(ErrorOf(host::CheckPowerSettings(tree.dir.path(), 2, asked)),
             Catch::Contains(refusal));
}

}  // namespace dra_cpu::testing
