#include <algorithm>
#include <bit>
#include <string>

#include "absl/strings/str_format.h"
#include "tests/allocator/oracle.h"
#include "tests/allocator/random_machine.h"
#include "tests/allocator/scene.h"

namespace dra_cpu::allocator {
namespace {

struct Tally {
  int operations = 0;
  int grants = 0;
  int refusals = 0;
  int plans_with_moves = 0;
  int plans_with_several_moves = 0;
  int plans_with_several_grants = 0;
  int repairs = 0;
};

// Claims come and go on one random machine, and every answer is judged.
class Trial {
 public:
  Trial(uint32_t seed, Tally& tally)
      : seed_(seed),
        tally_(tally),
        dice_(seed),
        machine_(RandomMachine(dice_)),
        grantable_(machine_.online - dice_.Some(machine_.online, 12)),
        unit_(dice_.OneIn(3) ? Unit::kCore : Unit::kCpu),
        allocator_(machine_, grantable_, unit_),
        oracle_(machine_, grantable_, unit_) {}

  void Step() {
    ++tally_.operations;
    requests_.clear();
    if (!holdings_.empty() && dice_.Below(5) < 2) {
      holdings_.erase(holdings_.begin() + dice_.Below(std::ssize(holdings_)));
    } else {
      do {
        requests_.push_back(RandomRequest());
      } while (requests_.size() < 3 && dice_.OneIn(4));
      if (!Claim()) return;
    }
    JudgeCapacities();
  }

  // Reserves more CPUs under the holdings.
  void JudgeRepair() {
    requests_.clear();
    const CpuSet left = grantable_ - dice_.Some(grantable_, 5);
    const Allocator shrunk(machine_, left, unit_);
    const Repair repair = shrunk.Mend(holdings_);
    std::vector<Holding> after = holdings_;
    for (const Move& move : repair.moves) {
      Expect(after[move.holding].movable, "a fixed holding was mended");
      Expect(after[move.holding].cpus.size() == move.cpus.size(), "a repair changed a size");
      after[move.holding].cpus = move.cpus;
    }
    for (size_t i = 0; i < after.size(); ++i) {
      const bool stranded = std::ranges::count(repair.stranded, i) == 1;
      Expect(stranded != left.Contains(after[i].cpus), "the stranded list is wrong");
    }
    JudgeHoldings(after);
    Expect(shrunk.Mend(after).moves.empty(), "a repair was left unfinished");
    tally_.repairs += repair.moves.empty() ? 0 : 1;
  }

 private:
  Request RandomRequest() {
    const std::vector<Group>& groups = allocator_.groups();
    const Group& group = groups[dice_.OneIn(5) ? 0 : dice_.Below(std::ssize(groups))];
    Request request{.group = group.id, .movable = !dice_.OneIn(8)};
    request.cpu_count = (1 + dice_.Below(dice_.OneIn(3) ? 3 : 2)) * oracle_.step();
    if (dice_.OneIn(6)) request.preferred = dice_.Some(machine_.online, 2);
    if (dice_.OneIn(10)) request.spread = Spread::kNuma;
    if (dice_.OneIn(10)) request.isolation = Isolation::kPrefer;
    if (dice_.OneIn(10)) request.cores = Cores::kWhole;
    // Where several cores make a step, the allocator promises completeness without these two.
    const bool narrow_cores = std::ranges::any_of(
        machine_.cores, [&](const CpuSet& core) { return core.size() < oracle_.step(); });
    if (narrow_cores) return request;
    if (!machine_.isolated.empty() && dice_.OneIn(6)) request.isolation = Isolation::kRequire;
    if (dice_.OneIn(12)) {
      request.exact = machine_.cores[dice_.Below(std::ssize(machine_.cores))];
      if (dice_.OneIn(3)) request.exact = CpuSet{request.exact->front()};
      request.cpu_count = request.exact->size();
      request.spread = Spread::kNone;
    }
    return request;
  }

  bool Claim() {
    const absl::StatusOr<Plan> plan = allocator_.Place(holdings_, requests_);
    if (!plan.ok()) {
      ++tally_.refusals;
      Expect(!oracle_.Fits(holdings_, requests_, Oracle::Moves::kAllowed), "a wrong refusal");
      const bool fits_idle = oracle_.Fits({}, requests_, Oracle::Moves::kForbidden);
      Expect(fits_idle ? absl::IsResourceExhausted(plan.status())
                       : absl::IsInvalidArgument(plan.status()),
             "the wrong kind of refusal");
      return false;
    }
    std::vector<Holding> after = holdings_;
    ApplyGrants(*plan, after);
    ApplyMoves(*plan, after);
    JudgeHoldings(after);
    holdings_ = std::move(after);
    ++tally_.grants;
    tally_.plans_with_moves += plan->moves.empty() ? 0 : 1;
    tally_.plans_with_several_moves += plan->moves.size() > 1 ? 1 : 0;
    tally_.plans_with_several_grants += plan->grants.size() > 1 ? 1 : 0;
    return true;
  }

  void ApplyGrants(const Plan& plan, std::vector<Holding>& after) const {
    Expect(plan.grants.size() == requests_.size(), "a grant is missing");
    for (size_t i = 0; i < requests_.size(); ++i) {
      const Request& request = requests_[i];
      const Bits cpus = ToBits(plan.grants[i]);
      const bool whole = request.cores == Cores::kWhole;
      Expect(std::popcount(cpus) == request.cpu_count, "a grant has the wrong size");
      Expect((cpus & ~oracle_.Reachable(request)) == 0, "a grant has forbidden CPUs");
      Expect(!whole || oracle_.IsWholeCores(cpus), "a grant splits a core");
      const bool fixed = whole || request.exact || request.isolation == Isolation::kRequire;
      after.push_back(
          {request.group, plan.grants[i], request.movable && !fixed, request.preferred});
    }
  }

  void ApplyMoves(const Plan& plan, std::vector<Holding>& after) const {
    if (plan.moves.empty()) return;
    Expect(!oracle_.Fits(holdings_, requests_, Oracle::Moves::kForbidden), "free CPUs sufficed");
    CpuSet vacated;
    for (const Move& move : plan.moves) {
      const Holding& before = holdings_.at(move.holding);
      Expect(oracle_.MayMove(before), "a fixed holding moved");
      Expect(move.cpus != before.cpus && move.cpus.size() == before.cpus.size(), "a bad move");
      Expect(grantable_.Contains(move.cpus), "a move onto reserved CPUs");
      vacated |= before.cpus - move.cpus;
      after[move.holding].cpus = move.cpus;
    }
    for (const Holding& holding : after) vacated -= holding.cpus;
    Expect(vacated.empty(), "CPUs were vacated for nobody");
  }

  void JudgeHoldings(const std::vector<Holding>& holdings) const {
    Bits held = 0;
    for (const Holding& holding : holdings) {
      const Bits cpus = ToBits(holding.cpus);
      Expect((cpus & held) == 0, "a CPU is held twice");
      Expect((cpus & ~oracle_.CpusOf(holding.group)) == 0, "a holding is outside its group");
      Expect(unit_ == Unit::kCpu || oracle_.IsWholeCores(cpus), "a holding splits a core");
      held |= cpus;
    }
  }

  void JudgeCapacities() {
    const std::vector<Group>& groups = allocator_.groups();
    const std::vector<Capacity> capacities = allocator_.Capacities(holdings_);
    const std::vector<int> headrooms = oracle_.Headrooms(holdings_, groups);
    for (size_t i = 0; i < groups.size(); ++i) {
      Capacity expected{.headroom = headrooms[i]};
      for (const Holding& holding : holdings_) {
        if (holding.group == groups[i].id) expected.held += holding.cpus.size();
      }
      Expect(capacities[i] == expected, "a wrong capacity");
    }
    if (!dice_.OneIn(10)) return;
    const int i = dice_.Below(std::ssize(groups));
    const auto succeeds = [&](int count) {
      requests_ = {{groups[i].id, count}};
      return allocator_.Place(holdings_, requests_).ok();
    };
    Expect(headrooms[i] == 0 || succeeds(headrooms[i]), "the headroom was refused");
    Expect(!succeeds(headrooms[i] + oracle_.step()), "more than the headroom was granted");
  }

  // Catch2's own assertions would take most of the test's time.
  void Expect(bool holds, const char* fault) const {
    if (!holds) FAIL(fault << " with seed " << seed_ << '\n' << Situation());
  }

  std::string Situation() const {
    std::string text = absl::StrFormat("step %d, isolated %s, cores", oracle_.step(),
                                       machine_.isolated.ToString());
    for (const CpuSet& core : machine_.cores) text += ' ' + core.ToString();
    for (const Group& group : allocator_.groups()) {
      text += absl::StrFormat("\ngroup %d/%d grants %s", group.id.level, group.id.id,
                              group.grantable.ToString());
    }
    for (const Holding& holding : holdings_) {
      text += absl::StrFormat("\nholding in %d/%d has %s, movable %d", holding.group.level,
                              holding.group.id, holding.cpus.ToString(), holding.movable);
    }
    for (const Request& request : requests_) {
      text +=
          absl::StrFormat("\nrequest in %d/%d for %d, cores %d, isolation %d, exact %s",
                          request.group.level, request.group.id, request.cpu_count, request.cores,
                          request.isolation, request.exact.value_or(CpuSet()).ToString());
    }
    return text;
  }

  uint32_t seed_;
  Tally& tally_;
  Dice dice_;
  Machine machine_;
  CpuSet grantable_;
  Unit unit_;
  Allocator allocator_;
  Oracle oracle_;
  std::vector<Holding> holdings_;
  std::vector<Request> requests_;
};

TEST_CASE("Every answer on small random machines agrees with exhaustive search") {
  Tally tally;
  for (uint32_t seed = 1; tally.operations < 100'000; ++seed) {
    Trial trial(seed, tally);
    for (int i = 0; i < 50; ++i) trial.Step();
    trial.JudgeRepair();
  }
  // The trials prove little unless they reach the hard cases.
  CHECK(tally.grants > 20'000);
  CHECK(tally.refusals > 10'000);
  CHECK(tally.plans_with_moves > 1'000);
  CHECK(tally.plans_with_several_moves > 100);
  CHECK(tally.plans_with_several_grants > 1'000);
  CHECK(tally.repairs > 100);
}

}  // namespace
}  // namespace dra_cpu::allocator
