#include <array>
#include <future>

#include "absl/strings/str_cat.h"
#include "driver/base/status.h"
#include "tests/soak/faults.h"
#include "tests/support/environment.h"

namespace dra_cpu::testing {
namespace {

// A node whose pods come and go while faults strike. One seed gives one order of both.
class SoakedNode {
 public:
  explicit SoakedNode(int seed) : random_(seed), faults_(FaultsOf(node_, victim_, random_)) {
    node_.StartContainer({.id = "bystander"});
  }

  // Every kind strikes once before any strikes again.
  void SufferOneFault() {
    if (round_ % faults_.size() == 0) std::ranges::shuffle(faults_, random_);
    const NodeFault& fault = faults_[round_++ % faults_.size()];
    const bool arrives = holders_.size() < 1 + random_() % 6;
    const std::string claim = arrives ? Schedule() : TakeHolder();
    victim_ = holders_.empty() || random_() % 2 == 0 ? "bystander" : holders_.front();
    CAPTURE(round_, fault.name, claim, arrives, victim_);

    const auto call = [&] {
      return arrives ? node_.Prepare(claim).status() : node_.Unprepare(claim);
    };
    fault.begin();
    if (!arrives) node_.RemoveContainer(claim);
    ReplacePlainContainer();
    ChangeAutomaticPods();
    std::future<absl::Status> first_try;
    if (fault.calls != Calls::kFindNoDaemon) {
      first_try = std::async(std::launch::async, call);
      first_try.wait_for(std::chrono::milliseconds(fault.calls == Calls::kWait ? 20 : 30'000));
    }
    node_.clock.Advance(std::chrono::seconds(random_() % 20));
    fault.end();
    if (first_try.valid()) {
      REQUIRE(node_.clock.AdvanceUntil([&] {
        return first_try.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      }));
    }
    REQUIRE(node_.clock.AdvanceUntil([&] { return node_.Problem("runtime").empty(); }));

    if (arrives) {
      FinishArrival(claim);
    } else {
      FinishDeparture(claim);
    }
    REQUIRE(node_.ExpectRulesHold());
    std::vector<std::string> unserved;
    node_.clock.AdvanceUntil([&] { return (unserved = UnservedPods()).empty(); });
    REQUIRE(unserved == std::vector<std::string>());
    REQUIRE(node_.ExpectRulesHold());
  }

 private:
  std::string Schedule() {
    constexpr std::array kDevices = {"cpudevmachine",   "cpudevmachine", "cpudevsocket000",
                                     "cpudevsocket001", "cpudevnuma001", "cpudevnuma002",
                                     "cpudevnuma003"};
    std::string claim = absl::StrCat("claim-", round_);
    const Result result = {kDevices[random_() % kDevices.size()], 1 + random_() % 3};
    node_.Allocate(AllocatedClaim(claim, {result}));
    return claim;
  }

  std::string TakeHolder() {
    std::ranges::shuffle(holders_, random_);
    std::string claim = holders_.back();
    holders_.pop_back();
    return claim;
  }

  void ReplacePlainContainer() {
    node_.RemoveContainer(absl::StrCat("plain-", round_ - 1));
    node_.StartContainer({.id = absl::StrCat("plain-", round_)});
  }

  // One starts, ends or is resized. Its container has the pod's name.
  void ChangeAutomaticPods() {
    const int cpus = 1 + static_cast<int>(random_() % 3);
    const bool starts = automatic_.size() < random_() % 4 || automatic_.empty();
    const std::string name = starts ? absl::StrCat("auto-", round_) : automatic_.begin()->first;
    if (!starts && random_() % 2 == 0) {
      node_.RemoveContainer(name);
      node_.DeletePod(name);
      automatic_.erase(name);
      return;
    }
    automatic_[name] = cpus;
    node_.PutPod(GuaranteedPod(name, {{name, std::to_string(cpus)}}));
    const int64_t millis = int64_t{1000} * cpus;
    if (starts) {
      node_.StartInPod(name, name, millis);
    } else {
      node_.runtime.Resize(name, millis, millis);
    }
  }

  // Those that do not have their size, although the node has enough CPUs left.
  std::vector<std::string> UnservedPods() const {
    const int free = (node_.machine.online - model::HeldCpus(node_.StoredLedger())).size() - 1;
    std::vector<std::string> unserved;
    for (const auto& [name, size] : automatic_) {
      const int lacking = size - node_.AutoCpus(name).size();
      if (lacking != 0 && lacking <= free)
        unserved.push_back(absl::StrCat(name, " lacks ", lacking, " of ", size, "; free: ", free));
    }
    return unserved;
  }

  // The kubelet tries again. No scheduler counts CPUs here, so there may be no room.
  void FinishArrival(const std::string& claim) {
    absl::Status status;
    node_.clock.AdvanceUntil([&] {
      status = node_.Prepare(claim).status();
      return !Message(status).ends_with("the kubelet tries again");
    });
    if (!status.ok()) {
      REQUIRE_THAT(ErrorOf(status), Catch::Contains("once a holder ends"));
      return node_.DeleteClaim(claim);
    }
    node_.StartHolder(claim);
    holders_.push_back(claim);
  }

  // Now and then the kubelet does not try again, as after its own restart.
  void FinishDeparture(const std::string& claim) {
    if (random_() % 8 != 0) Must(node_.Unprepare(claim));
    node_.DeleteClaim(claim);
  }

  TestNode node_{kTwoSockets, {.auto_claims = {.enabled = true, .namespaces = {"*"}}}};
  std::mt19937 random_;
  std::string victim_;
  std::vector<NodeFault> faults_;
  std::vector<std::string> holders_;
  std::map<std::string, int> automatic_;  // Sizes, by pod.
  size_t round_ = 0;
};

// A new node now and then keeps a failure quick to repeat, from the seed that it prints.
TEST_CASE("Soak: the node returns to its rules after each of many seeded faults") {
  constexpr int kFaultsPerNode = 100;
  int left = NumberFromEnvironment("DRA_CPU_SOAK_FAULTS", kFaultsPerNode);
  for (int seed = NumberFromEnvironment("DRA_CPU_SOAK_SEED", 1); left > 0; ++seed) {
    CAPTURE(seed);
    SoakedNode node(seed);
    for (int i = 0; i < kFaultsPerNode && left > 0; ++i, --left) node.SufferOneFault();
  }
}

}  // namespace
}  // namespace dra_cpu::testing
