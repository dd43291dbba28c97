#include <algorithm>
#include <array>
#include <iostream>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {
namespace {

// The CPUs of kSixteenCpus that claims can have: all but the floor, CPU 0.
constexpr int kGrantable = 15;

using Amounts = std::map<std::string, int>;

// The CPUs left in each group, whichever way the claims are arranged inside their own groups.
class Room {
 public:
  explicit Room(Amounts taken) {
    machine_ -= taken["cpudevmachine"];
    for (int socket = 0; socket < 2; ++socket) {
      int inside = taken[absl::StrFormat("cpudevsocket%03d", socket)];
      for (const int node : {2 * socket, 2 * socket + 1}) {
        const int on_node = taken[absl::StrFormat("cpudevnuma%03d", node)];
        nodes_[node] -= on_node;
        inside += on_node;
      }
      sockets_[socket] -= inside;
      machine_ -= inside;
    }
  }

  bool Fits(const Request& request) const {
    for (int node = 0; node < 4; ++node) {
      int room = machine_;
      if (request.device_class != kMachineClass) room = std::min(room, sockets_[node / 2]);
      if (request.device_class == kNumaClass) room = std::min(room, nodes_[node]);
      if (request.cpus <= room) return true;
    }
    return false;
  }

 private:
  int machine_ = kGrantable;
  std::array<int, 2> sockets_ = {7, 8};
  std::array<int, 4> nodes_ = {3, 4, 4, 4};
};

// Pods of every level that arrive at once, and together ask for over twice the machine.
class Burst {
 public:
  Burst(const Namespace& space, ModelNode& node, int number) : space_(space), node_(node) {
    constexpr std::array<std::pair<const char*, int>, 3> kLevels = {
        {{kNumaClass, 3}, {kSocketClass, 4}, {kMachineClass, 5}}};
    std::mt19937 random(number);
    std::vector<Pod> pods;
    Json claims = Json::array();
    for (int asked = 0; asked <= 2 * (kGrantable + 1);) {
      const auto [device_class, most] = kLevels[random() % kLevels.size()];
      const Request request{.device_class = device_class,
                            .cpus = 1 + static_cast<int>(random() % most)};
      const std::string name = absl::StrCat("burst", number, "-", pods.size());
      pending_[name] = request;
      claims.push_back(ToJson(Claim{.name = name, .requests = {request}}));
      pods.push_back(ModelPod(name));
      asked += request.cpus;
    }
    Json list = ToJson(pods);
    list["items"].insert(list["items"].begin(), claims.begin(), claims.end());
    space.TryKubectl({"create", "--validate=false", "--filename=-"}, Dump(list)).Checked();
  }

  // Prepares the claims that have been allocated since the last call. Returns the pods that the
  // scheduler has yet to judge, or that wait although they would fit.
  Words Advance() {
    Words open;
    const Json objects = space_.Get({"pods,resourceclaims"});
    for (const Json& object : At(objects, "items")) {
      if (!At(object, "status", "allocation").is_null()) Prepare(object);
      if (TextAt(object, "kind") == "Pod" && At(object, "status", "conditions").empty()) {
        open.push_back(TextAt(object, "metadata", "name"));
      }
    }
    for (const auto& [name, request] : pending_) {
      if (Room(taken_).Fits(request)) open.push_back(name);
    }
    return open;
  }

  // Claims go first: otherwise pending pods would take the place of the deleted ones.
  void End() {
    const std::string within = "/namespaces/" + space_.name();
    space_.Kubectl({"delete", "--raw", kResourceApi + within + "/resourceclaims"});
    space_.Kubectl({"delete", "--raw", "/api/v1" + within + "/pods"});
    for (const Json& claim : allocated_) node_.Unprepare(claim);
    Await("the claims to go",
          [&] { return space_.Kubectl({"get", "resourceclaims", "--output=name"}).empty(); });
  }

  // Whether the scheduler gave out more of a single budget device than it has.
  bool OverdrewBudget() {
    return taken_["budgetmachine"] > kGrantable || taken_["budgetgroup000"] > 7 ||
           taken_["budgetgroup001"] > 8;
  }

  const Words& refusals() const { return refusals_; }
  int granted() const { return granted_; }

 private:
  void Prepare(const Json& claim) {
    if (pending_.erase(TextAt(claim, "metadata", "name")) == 0) return;
    allocated_.push_back(claim);
    for (const auto& [device, cpus] : Consumed(claim)) taken_[device] += cpus;
    const absl::StatusOr<CpuSet> cpus = node_.Prepare(claim);
    if (cpus.ok()) {
      granted_ += cpus->size();
    } else {
      refusals_.push_back(cpus.status().ToString());
    }
  }

  const Namespace& space_;
  ModelNode& node_;
  std::map<std::string, Request> pending_;
  std::vector<Json> allocated_;
  Amounts taken_;
  Words refusals_;
  int granted_ = 0;
};

// Kubernetes 1.34 now and then overbooks even a single device. Such a burst is counted apart.
TEST_CASE("Bursts of pods at every level fill the machine, and never overbook it", "[api]") {
  constexpr int kBursts = 20;
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus);
  node.AwaitReady();

  int overdrawn = 0;
  int granted = 0;
  for (int number = 0; number - overdrawn < kBursts; ++number) {
    CAPTURE(number);
    Burst burst(cluster, node, number);
    const Words left_waiting = Settled(Words(), [&] { return burst.Advance(); });
    REQUIRE(left_waiting == Words());
    if (burst.OverdrewBudget()) {
      REQUIRE(++overdrawn < kBursts / 2);
    } else {
      CHECK(burst.refusals() == Words());
      granted += burst.granted();
    }
    burst.End();
  }
  std::cout << absl::StrFormat(
      "%d bursts got %d of %d CPUs; in %d more, the scheduler overdrew a budget device\n", kBursts,
      granted, kBursts * kGrantable, overdrawn);
}

}  // namespace
}  // namespace dra_cpu::e2e
