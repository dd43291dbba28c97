#include "driver/usage/meter.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "driver/publish/metrics.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

using enforce::Trigger;

class StoppedClock : public Clock {
 public:
  Time Now() const override { return now; }
  Time now = Time() + std::chrono::hours(1);
};

// What happens on CPU 4 in each second.
struct Load {
  double holder = 0;
  double others = 0;
  double interrupts = 0;  // Which the kernel also charges to the holder.
};

// The claim "db" holds CPU 4, and its container is "app".
class MeteredNode {
 public:
  explicit MeteredNode(bool v2, model::ClaimOptions options = {}) : v2_(v2) {
    const model::Claim claim{
        .ref = {"default", "db", "db"},
        .pods = {{"default", "pod", "pod"}},
        .grants = {{.holding = {.cpus = {4}}, .options = std::move(options), .token = "secret"}}};
    snapshot_.layout = Must(ledger::MakeLayout(MakeMachine({.sockets = 2, .cores_per_l3 = 4}), {}));
    snapshot_.ledger["db"] = std::make_shared<const model::Claim>(claim);
    Run(0, {});
    Pass(Trigger::kChange);
  }

  void Run(int seconds, const Load& load) {
    clock.now += std::chrono::seconds(seconds);
    used_ += seconds * load.holder;
    idle_ += seconds * (1 - load.holder - load.others);
    interrupts_ += seconds * load.interrupts;
    const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
    WriteText(dir / "stat", absl::StrFormat("cpu  1 2 3 4 5 6 7 8 0 0\ncpu0 9 0 9 9 0 0 0 0 0 0\n"
                                            "cpu4 0 0 0 %.0f 0 0 %.0f 0 0 0\nintr 5 0 0\n",
                                            idle_ * ticks, interrupts_ * ticks));
    if (v2_) {
      Write("", "cpu.stat", absl::StrFormat("usage_usec %.0f\nuser_usec 0\n", used_ * 1e6));
    } else {
      Write("cpuacct", "cpuacct.usage_percpu",
            absl::StrFormat("7 0 0 0 %.0f 0 0 0 \n", used_ * 1e9));
    }
  }

  void Restart() {
    id_ += "2";
    used_ = 0;
  }

  void Write(const std::string& tree, const std::string& file, const std::string& text) const {
    WriteText(dir / "sys/fs/cgroup" / tree / "kubepods" / id_ / file, text);
  }

  model::Findings Pass(Trigger trigger) {
    const plan::Planner planner(std::make_shared<const ledger::Snapshot>(snapshot_), {});
    plan::NodePlan plan = planner.PlanNode({{.id = id_,
                                             .pod = {"default", "pod", "pod"},
                                             .cgroups_path = "/kubepods/" + id_,
                                             .phase = plan::Phase::kRunning,
                                             .tokens = {"secret"}}},
                                           {});
    plan.complete = true;
    return meter.Reconcile(plan, trigger).findings;
  }

  // The findings after that many of the loop's periods.
  model::Findings RunPeriods(int periods, const Load& load) {
    model::Findings findings;
    for (int i = 0; i < periods; ++i) {
      Run(10, load);
      findings = Pass(Trigger::kTimer);
    }
    return findings;
  }

  usage::ClaimUsage Usage() { return meter.ReadInDetail().at("db"); }

  status::NodeStatus Status() const {
    status::NodeStatus status;
    status.snapshot = std::make_shared<const ledger::Snapshot>(snapshot_);
    return status;
  }

  void EndClaim() {
    snapshot_.ledger.clear();
    Pass(Trigger::kChange);
  }

  const TempDir dir;
  StoppedClock clock;
  usage::Meter meter{{.host_root = dir.path(), .proc_stat = dir / "stat"}, clock};

 private:
  const bool v2_;
  ledger::Snapshot snapshot_;
  std::string id_ = "app";
  double used_ = 0;
  double idle_ = 0;
  double interrupts_ = 0;
};

TEST_CASE("A claimed CPU's time is used, foreign or idle") {
  const auto [load, used, foreign] = GENERATE(table<Load, double, double>({
      {{}, 0, 0},
      {{.holder = 0.5}, 5, 0},
      {{.holder = 0.5, .others = 0.2}, 5, 2},
      {{.holder = 1, .interrupts = 0.1}, 9, 1},
  }));
  MeteredNode node(GENERATE(false, true));
  node.Run(10, load);
  const usage::ClaimUsage usage = node.Usage();
  CHECK(usage.elapsed == 10);
  CHECK(usage.used.value() == Approx(used).margin(0.001));
  CHECK(usage.foreign.value() == Approx(foreign).margin(0.001));
  CHECK(usage.idle.value() == Approx(10 - used - foreign).margin(0.001));
  CHECK_FALSE(usage.wait);
  CHECK_FALSE(usage.remote_memory_bytes);
}

TEST_CASE("A mixed container's use of its claim is known only where cgroups count by CPU") {
  const bool v2 = GENERATE(false, true);
  MeteredNode node(v2, {.sharing = model::Sharing::kAlways});
  node.Run(10, {.holder = 0.5});
  const usage::ClaimUsage usage = node.Usage();
  CHECK(usage.idle.value() == Approx(5));
  CHECK(usage.used.has_value() == !v2);
  CHECK(usage.foreign.has_value() == !v2);
  const std::string metrics = publish::Metrics(&node.meter).Scrape(node.Status());
  CHECK_THAT(metrics, Catch::Contains("{use=\"idle\"} 5"));
  CHECK(absl::StrContains(metrics, "{use=\"used\"}") == !v2);
}

TEST_CASE("The time of a holder that has ended is not foreign, and totals outlast a claim") {
  MeteredNode node(true);
  node.RunPeriods(1, {.holder = 1});
  node.Run(5, {.holder = 1});
  node.Restart();
  node.Run(5, {.holder = 1});
  node.Pass(Trigger::kChange);
  node.RunPeriods(1, {.holder = 0.5});
  node.EndClaim();
  const usage::Reading reading = node.meter.Read();
  CHECK(reading.claims.empty());
  CHECK(reading.total.used == Approx(25));
  CHECK(reading.total.foreign == Approx(0).margin(0.001));
  CHECK(reading.total.idle == Approx(5));
}

TEST_CASE("Waiting and remote memory come from either version of cgroups") {
  const bool v2 = GENERATE(false, true);
  MeteredNode node(v2);
  const int64_t page = sysconf(_SC_PAGESIZE);
  if (v2) {
    node.Write("", "cpu.pressure", "some avg10=0.00 total=1500000\nfull avg10=0.00 total=7\n");
    node.Write(
        "", "memory.numa_stat",
        absl::StrFormat("anon N0=%d N1=9\nfile N0=%d N1=9\nanon_thp N0=5 N1=0\n", page, 2 * page));
  } else {
    node.Write("cpu", "cpu.stat", "nr_periods 0\nwait_sum 1500000000\n");
    node.Write("memory", "memory.numa_stat",
               "total=1 N0=1 N1=0\nhierarchical_total=12 N0=3 N1=9\n");
  }
  CHECK(node.Usage().wait == 1.5);
  CHECK(node.Usage().wait == 1.5);
  CHECK(node.Usage().remote_memory_bytes == 3 * page);
}

TEST_CASE("A claim is disturbed once others have had over 5% of its busy CPUs for a minute") {
  const auto [load, lend, disturbed] = GENERATE(table<Load, bool, bool>({
      {{.holder = 0.8, .others = 0.2}, false, true},
      {{.holder = 1, .interrupts = 0.1}, false, true},
      {{.holder = 0.8, .others = 0.2}, true, false},
      {{.holder = 0.96, .others = 0.04}, false, false},
      {{.holder = 0.5, .others = 0.2}, false, false},
      {{.others = 1}, false, false},
  }));
  MeteredNode node(true, {.lend = lend});
  CHECK(node.RunPeriods(6, load).empty());
  const model::Findings findings = node.RunPeriods(1, load);
  REQUIRE(findings.size() == (disturbed ? 1 : 0));
  if (disturbed) {
    CHECK(NameOf(findings[0].reason) == "CPUsDisturbed");
    CHECK(findings[0].pod.name == "pod");
    CHECK_THAT(findings[0].fix, Catch::Contains("quiet: true"));
  }
  CHECK(node.RunPeriods(6, {.holder = 1}).empty());
}

}  // namespace
}  // namespace dra_cpu::testing
