#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "tests/allocator/random_machine.h"
#include "tests/allocator/scene.h"

namespace dra_cpu::allocator {
namespace {

std::vector<GroupId> OrderOfAll(const Scene& scene) {
  std::vector<GroupId> all;
  for (const Group& group : scene.allocator.groups()) all.push_back(group.id);
  return scene.allocator.Order(scene.holdings, all);
}

// The ids of one level, such as "2 0 1".
std::string OrderOf(const Scene& scene, Level level) {
  std::vector<int> ids;
  for (const GroupId group : OrderOfAll(scene)) {
    if (group.level == level) ids.push_back(group.id);
  }
  return absl::StrJoin(ids, " ");
}

TEST_CASE("NUMA requests start at one end of the machine, and wider ones at the other") {
  const Scene scene({.sockets = 2, .nodes_per_socket = 2}, "0");
  CHECK(OrderOf(scene, Level::kNuma) == "0 1 2 3");
  CHECK(OrderOf(scene, Level::kSocket) == "1 0");
  CHECK(scene.Grant({kWholeMachine, 3}) == "12-14");

  const std::vector<GroupId> no_nodes = {kWholeMachine, OnSocket(0), OnSocket(1)};
  CHECK(scene.allocator.Order({}, no_nodes) == no_nodes);

  const Scene interleaved(Irregular({"0-1", "2-3"}, {"0", "2", "1", "3"}));
  CHECK(OrderOf(interleaved, Level::kNuma) == "0 2 1 3");
}

TEST_CASE("Groups where a request could move somebody come last, the emptiest first") {
  Scene scene({.sockets = 2, .nodes_per_socket = 2});
  scene.Hold(kWholeMachine, "0-1");
  scene.Hold(kWholeMachine, "4");
  scene.Fix(kWholeMachine, "8-10");
  scene.Hold(OnNode(3), "12-13");
  CHECK(OrderOf(scene, Level::kNuma) == "2 3 1 0");
  CHECK(OrderOf(scene, Level::kSocket) == "1 0");
  scene.holdings = {{.cpus = Cpus("15")}};
  CHECK(OrderOf(scene, Level::kSocket) == "0 1");
}

TEST_CASE("A node with an aligned holding comes last, unless that would cause a move") {
  Scene scene({.nodes_per_socket = 3});
  scene.Hold(kWholeMachine, "0", "0-3");
  scene.Hold(kWholeMachine, "4-5");
  SECTION("another node has as much free") {
    scene.Hold(OnNode(2), "8");
    CHECK(OrderOf(scene, Level::kNuma) == "2 1 0");
  }
  SECTION("none has") {
    scene.Hold(OnNode(2), "8-9");
    CHECK(OrderOf(scene, Level::kNuma) == "2 0 1");
  }
}

TEST_CASE("With Fill::kSpread, requests of every level go to the emptiest node") {
  const Machine machine = MakeMachine({.sockets = 2, .nodes_per_socket = 2});
  Scene scene(machine);
  scene.allocator = Allocator(machine, machine.online, Unit::kCpu, Fill::kSpread);
  scene.Hold(OnNode(0), "0-1");
  scene.Hold(OnNode(2), "8");
  scene.Hold(OnNode(3), "12-14");
  CHECK(OrderOf(scene, Level::kNuma) == "1 2 0 3");
  CHECK(OrderOf(scene, Level::kSocket) == "0 1");
  CHECK(scene.Grant({kWholeMachine, 1}) == "4");
  CHECK(scene.Grant({OnSocket(1), 1}) == "9");
}

// Takes the first group that has the capacity, as last published, and whose socket has the budget.
class FirstFitScheduler {
 public:
  explicit FirstFitScheduler(const Scene& scene) : scene_(scene) { Publish(); }

  void Publish() {
    order_ = OrderOfAll(scene_);
    for (const GroupId group : order_) {
      const Capacity capacity = scene_.CapacityOf(group);
      capacity_[group] = capacity.held + capacity.headroom;
    }
  }

  std::optional<GroupId> Schedule(Level level, int count) {
    for (const GroupId group : order_) {
      if (group.level != level || allocated_[group] + count > capacity_[group]) continue;
      if (level != Level::kMachine) {
        const Group& socket = SocketOf(group);
        if (charged_[socket.id] + count > socket.grantable.size()) continue;
        charged_[socket.id] += count;
      }
      allocated_[group] += count;
      return group;
    }
    return std::nullopt;
  }

 private:
  const Group& SocketOf(GroupId id) const {
    const std::vector<Group>& groups = scene_.allocator.groups();
    const CpuSet& cpus = std::ranges::find(groups, id, &Group::id)->cpus;
    return *std::ranges::find_if(groups, [&](const Group& group) {
      return group.id.level == Level::kSocket && group.cpus.Contains(cpus);
    });
  }

  const Scene& scene_;
  std::vector<GroupId> order_;
  std::map<GroupId, int> capacity_;
  std::map<GroupId, int> allocated_;
  std::map<GroupId, int> charged_;
};

// Scheduling, preparing and publishing take turns at random. Returns the claims that were refused.
int RefusalsOfFixedBurst(Scene scene, Dice& dice) {
  const std::vector<Group>& groups = scene.allocator.groups();
  FirstFitScheduler scheduler(scene);
  std::vector<Request> scheduled;
  int refusals = 0;
  for (int left = groups.front().grantable.size() / 2; left > 0 || !scheduled.empty();) {
    if (left > 0 && !dice.OneIn(4)) {
      const int count = std::min(left, 1 + dice.Below(groups.back().grantable.size()));
      const auto group = scheduler.Schedule(static_cast<Level>(dice.Below(3)), count);
      if (group) scheduled.push_back({*group, count});
      left -= count;
    } else if (!scheduled.empty()) {
      std::swap(scheduled[dice.Below(std::ssize(scheduled))], scheduled.back());
      const absl::StatusOr<Plan> plan =
          scene.allocator.Place(scene.holdings, {&scheduled.back(), 1});
      if (plan.ok()) {
        scene.holdings.push_back({scheduled.back().group, plan->grants[0], false});
      } else {
        ++refusals;
      }
      scheduled.pop_back();
      if (dice.OneIn(2)) scheduler.Publish();
    }
  }
  return refusals;
}

TEST_CASE("No burst of fixed claims that fills half of one or two sockets is refused") {
  const testing::Shape shape = GENERATE(values<testing::Shape>(
      {{1, 4, 1, 4, 2}, {2, 1, 2, 4, 2}, {2, 2, 1, 14, 2}, {2, 4, 3, 2, 2}}));
  CAPTURE(shape.sockets, shape.nodes_per_socket);
  const Scene idle(shape, "0");
  Dice dice(1);
  int refusals = 0;
  for (int burst = 0; burst < 500; ++burst) refusals += RefusalsOfFixedBurst(idle, dice);
  CHECK(refusals == 0);
}

}  // namespace
}  // namespace dra_cpu::allocator
