#include <algorithm>
#include <bit>
#include <optional>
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
  int idle_fixed_repairs = 0;
  int running_numa_repairs = 0;
  int moves_of_preferring = 0;
  int plans_that_keep_alignment = 0;
  int orders_that_matter = 0;
  int whole_caches = 0;
  int moves_within_a_type = 0;
  int divided_grants = 0;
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
        fill_(dice_.OneIn(4) ? Fill::kSpread : Fill::kPack),
        allocator_(machine_, grantable_, unit_, fill_),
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
    if (dice_.OneIn(5)) JudgeOrder();
  }

  // Reserves more CPUs under the holdings, some of which are idle, or takes those CPUs offline.
  void JudgeRepair() {
    requests_.clear();
    const CpuSet left = grantable_ - dice_.Some(grantable_, 5);
    const Machine machine = unit_ == Unit::kCpu && !left.empty() && dice_.OneIn(2)
                                ? WithOffline(machine_, grantable_ - left)
                                : machine_;
    for (Holding& holding : holdings_) holding.idle = dice_.OneIn(3);
    const Allocator shrunk(machine, left, unit_, fill_);
    const Oracle judge(machine, left, unit_);
    const Repair repair = shrunk.Mend(holdings_);
    std::vector<Holding> after = holdings_;
    for (const Move& move : repair.moves) {
      Holding& holding = after[move.holding];
      Expect(left.Contains(holding.cpus)
                 ? judge.MayMove(holding)
                 : judge.MayBeMended(holding, ToBits(holding.cpus - move.cpus)),
             "a repair moved a fixed holding");
      Expect(holding.cpus.size() == move.cpus.size(), "a repair changed a size");
      Expect(holding.cores == Cores::kAny || judge.IsWholeCores(ToBits(move.cpus)),
             "a repair split a core");
      Expect(holding.isolation != Isolation::kRequire || machine.isolated.Contains(move.cpus),
             "a repair left the isolated CPUs");
      Expect(holding.cache == Cache::kAny || judge.IsWholeCaches(ToBits(move.cpus)),
             "a repair split a cache");
      Expect((ToBits(move.cpus) & ~judge.OfType(holding.core_type)) == 0,
             "a repair changed a core type");
      tally_.idle_fixed_repairs += holding.movable ? 0 : 1;
      tally_.running_numa_repairs += !holding.idle && holding.group.level == Level::kNuma ? 1 : 0;
      holding.cpus = move.cpus;
    }
    for (const size_t i : repair.stranded) {
      const Holding& holding = after[i];
      if (unit_ == Unit::kCore || holding.cores == Cores::kWhole ||
          holding.cache == Cache::kWhole || holding.isolation == Isolation::kRequire ||
          !judge.MayBeMended(holding, ToBits(holding.cpus - left)))
        continue;
      const Bits spare = Unheld(after) & ToBits(left) & judge.CpusOf(holding.group) &
                         judge.OfType(holding.core_type);
      Expect(std::popcount(spare) < (holding.cpus - left).size(), "stranded beside free CPUs");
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
    if (dice_.OneIn(4)) request.preferred = groups[dice_.Below(std::ssize(groups))].cpus;
    if (dice_.OneIn(10)) request.spread = Spread::kNuma;
    if (dice_.OneIn(10)) request.isolation = Isolation::kPrefer;
    if (dice_.OneIn(10)) request.cores = Cores::kWhole;
    if (dice_.OneIn(15)) Divide(request);
    // Where several cores make a step, the allocator promises completeness without the rest.
    const bool narrow_cores = std::ranges::any_of(
        machine_.cores, [&](const CpuSet& core) { return core.size() < oracle_.step(); });
    if (narrow_cores) return request;
    if (!machine_.isolated.empty() && dice_.OneIn(6)) request.isolation = Isolation::kRequire;
    if (dice_.OneIn(8))
      request.core_type = dice_.OneIn(3) ? CoreType::kEfficiency : CoreType::kPerformance;
    if (dice_.OneIn(15)) {
      request.cache = Cache::kWhole;
      request.cpu_count = machine_.l3_groups[dice_.Below(std::ssize(machine_.l3_groups))].size();
    } else if (dice_.OneIn(12)) {
      request.exact = machine_.cores[dice_.Below(std::ssize(machine_.cores))];
      if (dice_.OneIn(3)) request.exact = CpuSet{request.exact->front()};
      request.cpu_count = request.exact->size();
      request.spread = Spread::kNone;
    }
    return request;
  }

  // Puts one or two devices on each of some NUMA nodes.
  void Divide(Request& request) {
    CpuSet near;
    for (const NumaNode& node : machine_.numa_nodes) {
      if (node.cpus.empty() || dice_.OneIn(4)) continue;
      request.divided.push_back({node.cpus, 1 + dice_.Below(2)});
      near |= node.cpus;
    }
    if (request.divided.size() < 2) request.divided.clear();
    request.preferred = near;
  }

  // No CPU would be better placed with a neighbourhood that still has a free one.
  void JudgeDivision(const Request& request, Bits gained) const {
    ++tally_.divided_grants;
    const Bits free = Unheld(holdings_) & oracle_.Reachable(request) & ~gained;
    for (const Neighbourhood& poor : request.divided) {
      if ((free & ToBits(poor.cpus)) == 0) continue;
      Expect((gained & ~ToBits(request.preferred)) == 0, "a CPU is next to no device");
      const int has = std::popcount(gained & ToBits(poor.cpus));
      for (const Neighbourhood& rich : request.divided) {
        Expect((std::popcount(gained & ToBits(rich.cpus)) - 1) * poor.devices <= has * rich.devices,
               "the CPUs are not in proportion to the devices");
      }
    }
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
    JudgeAlignment(*plan, after);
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
      const bool caches = request.cache == Cache::kWhole;
      Expect(!caches || oracle_.IsWholeCaches(cpus), "a grant splits a cache");
      tally_.whole_caches += caches ? 1 : 0;
      const bool fixed =
          whole || caches || request.exact || request.isolation == Isolation::kRequire;
      after.emplace_back(HoldingOf(request, plan.grants[i])).movable &= !fixed;
      if (requests_.size() > 1 || fixed || oracle_.step() > 1 || !plan.moves.empty()) continue;
      if (!request.divided.empty()) JudgeDivision(request, cpus);
      if (!request.preferred.empty()) continue;
      Expect(oracle_.HasTheRightKind(request.isolation, cpus,
                                     Unheld(holdings_) & oracle_.Reachable(request)),
             "a grant has the wrong kind of CPUs");
      if (request.spread == Spread::kNuma || !machine_.isolated.empty()) continue;
      Expect(oracle_.HasTheRightNode(fill_, cpus, Unheld(holdings_) & oracle_.Reachable(request)),
             "a grant is in the wrong NUMA node");
      Expect(oracle_.HasTheBestShape(cpus, Unheld(holdings_) & oracle_.Reachable(request)),
             "a grant has slow cores, caches or split cores that it need not have");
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
      Expect((ToBits(move.cpus) & ~oracle_.OfType(before.core_type)) == 0,
             "a move changed a core type");
      tally_.moves_within_a_type +=
          before.core_type != CoreType::kAny && machine_.core_types.size() > 1 ? 1 : 0;
      vacated |= before.cpus - move.cpus;
      after[move.holding].cpus = move.cpus;
    }
    for (const Holding& holding : after) vacated -= holding.cpus;
    Expect(vacated.empty(), "CPUs were vacated for nobody");
    for (const Move& move : plan.moves) JudgeLanding(move, Unheld(after));
  }

  // A holding that avoids isolated CPUs may move in several steps, each with its own best answer.
  void JudgeLanding(const Move& move, Bits still_free) const {
    const Holding& before = holdings_[move.holding];
    if (before.isolation == Isolation::kAvoid || !before.preferred.empty() || oracle_.step() > 1)
      return;
    ++tally_.moves_of_preferring;
    Expect(oracle_.HasTheRightKind(
               before.isolation, ToBits(move.cpus - before.cpus),
               still_free & oracle_.CpusOf(before.group) & oracle_.OfType(before.core_type)),
           "a move forgot isolated: prefer");
  }

  // The promise is exact unless a request chooses its own cores, or a holding is divided or partly
  // aligned.
  void JudgeAlignment(const Plan& plan, const std::vector<Holding>& after) const {
    const auto chooses_cores = [](const Request& request) {
      return request.exact || request.cores == Cores::kWhole || request.cache == Cache::kWhole;
    };
    const auto aligned = [&](const Holding& holding) {
      return oracle_.MayMove(holding) && IsAligned(holding);
    };
    const auto partly_aligned = [&](const Holding& holding) {
      return oracle_.MayMove(holding) && (!IsAligned(holding) || !holding.divided.empty()) &&
             holding.preferred.Intersects(holding.cpus);
    };
    if (plan.moves.empty() || oracle_.step() > 1 || std::ranges::any_of(requests_, chooses_cores) ||
        std::ranges::none_of(holdings_, aligned) || std::ranges::any_of(holdings_, partly_aligned))
      return;
    const bool kept = std::ranges::all_of(plan.moves, [&](const Move& move) {
      return !IsAligned(holdings_[move.holding]) || IsAligned(after[move.holding]);
    });
    Expect(kept == oracle_.Fits(holdings_, requests_, Oracle::Moves::kKeepingAlignment),
           "a holding was taken from its device for no need");
    tally_.plans_that_keep_alignment += kept ? 1 : 0;
  }

  // Plays a scheduler that takes the first group with enough headroom, for every size of request.
  void JudgeOrder() {
    std::vector<GroupId> all;
    for (const Group& group : allocator_.groups()) all.push_back(group.id);
    const std::vector<GroupId> order = allocator_.Order(holdings_, all);
    Expect(std::ranges::is_permutation(order, all) &&
               std::ranges::is_sorted(order, {}, &GroupId::level),
           "the order loses a group, or mixes levels");
    for (const Level level : {Level::kSocket, Level::kNuma}) {
      for (int count = oracle_.step();; count += oracle_.step()) {
        const auto first_fit = [&](const std::vector<GroupId>& ids, Oracle::Moves moves) {
          const auto id = std::ranges::find_if(ids, [&](GroupId group) {
            const Request request{group, count};
            return group.level == level && oracle_.Fits(holdings_, {&request, 1}, moves);
          });
          return id == ids.end() ? std::nullopt : std::optional(*id);
        };
        const std::optional<GroupId> unmoving = first_fit(order, Oracle::Moves::kForbidden);
        if (!unmoving) break;
        Expect(first_fit(order, Oracle::Moves::kAllowed) == unmoving, "the order causes a move");
        Expect(
            fill_ == Fill::kPack || unmoving == *std::ranges::find(order, level, &GroupId::level),
            "the emptiest group is not first");
        if (first_fit(all, Oracle::Moves::kAllowed) != first_fit(all, Oracle::Moves::kForbidden)) {
          ++tally_.orders_that_matter;
        }
      }
    }
  }

  Bits Unheld(const std::vector<Holding>& holdings) const {
    Bits free = ToBits(grantable_);
    for (const Holding& holding : holdings) free &= ~ToBits(holding.cpus);
    return free;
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
  Fill fill_;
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
  CHECK(tally.idle_fixed_repairs > 10);
  CHECK(tally.running_numa_repairs > 10);
  CHECK(tally.moves_of_preferring > 10);
  CHECK(tally.plans_that_keep_alignment > 100);
  CHECK(tally.orders_that_matter > 100);
  CHECK(tally.whole_caches > 100);
  CHECK(tally.moves_within_a_type > 2);
  CHECK(tally.divided_grants > 100);
}

}  // namespace
}  // namespace dra_cpu::allocator
