#include "driver/plan/graceful_stops.h"

#include "driver/api/pod_reader.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using namespace std::chrono_literals;

// A container with a grace period of 30 s, which was created a minute ago.
struct StopScene {
  bool HoldsUpRegistration(std::chrono::seconds later = 0s) {
    return !stops.Check({{container}, pods, pods_complete, kills}, now + later).ok();
  }
  void SetPod(model::Pod pod) {
    const std::string uid = pod.ref.uid;
    pods = {{uid, std::make_shared<const model::Pod>(std::move(pod))}};
  }

  const model::WallTime now{1'800'000'000s};
  plan::Container container{.id = "id",
                            .name = "app",
                            .pod = {"default", "pod", "pod-uid"},
                            .phase = plan::Phase::kRunning,
                            .listing = {.created = now - 60s, .grace = 30s}};
  model::Pods pods = {{"pod-uid", std::make_shared<const model::Pod>()}};
  bool pods_complete = true;
  model::Kills kills;
  plan::GracefulStops stops;
};

TEST_CASE_METHOD(StopScene, "A Killing Event counts only for the container that it is about") {
  CHECK_FALSE(HoldsUpRegistration());
  kills = {{{"pod-uid", "other"}, now}, {{"other-uid", "app"}, now}};
  CHECK_FALSE(HoldsUpRegistration());
  kills[{"pod-uid", "app"}] = now;
  CHECK(HoldsUpRegistration());
  CHECK_FALSE(HoldsUpRegistration(60s));

  container.listing.created = now + 300ms;
  CHECK(HoldsUpRegistration(1s));  // As when its postStart hook fails.
  container.listing.restarted = true;
  CHECK_FALSE(HoldsUpRegistration(1s));
}

TEST_CASE_METHOD(StopScene, "A stop may last as long as the longest grace period that can apply") {
  SECTION("that of a probe") {
    SetPod(api::ReadPod(R"({"metadata": {"uid": "pod-uid"}, "spec": {"containers": [
        {"name": "app", "livenessProbe": {"terminationGracePeriodSeconds": 600}}]}})"_json));
    kills[{"pod-uid", "app"}] = now - 50s;
    CHECK(HoldsUpRegistration(500s));
  }
  SECTION("that of the first deletion, when a second one has a shorter") {
    SetPod({.ref = container.pod, .grace_ends = now + 1s, .grace = 1s});
    CHECK(HoldsUpRegistration(20s));
  }
  SECTION("and it starts afresh with each of the kubelet's attempts") {
    container.listing.created = now - 2h;
    SetPod({.ref = container.pod, .grace_ends = now - 1h, .grace = 30s});
    CHECK_FALSE(HoldsUpRegistration());
    kills[{"pod-uid", "app"}] = now;
    CHECK(HoldsUpRegistration());
  }
}

TEST_CASE_METHOD(StopScene, "A container with no pod is stopping, unless there is another reason") {
  pods.clear();
  SECTION("for a while") {
    CHECK(HoldsUpRegistration());
    CHECK(HoldsUpRegistration(50s));
    CHECK_FALSE(HoldsUpRegistration(60s));
    return;
  }
  SECTION("the pods cannot be read") { pods_complete = false; }
  SECTION("it is of a static pod") { container.pod.uid = "0123456789abcdef0123456789abcdef"; }
  SECTION("it is of a static pod with a UID of its own") {
    SetPod(api::ReadPod(R"({"metadata": {"uid": "mirror-uid",
        "annotations": {"kubernetes.io/config.mirror": "pod-uid"}}})"_json));
  }
  CHECK_FALSE(HoldsUpRegistration());
}

TEST_CASE("A pod's sidecars stop once nothing else of it will run again") {
  const auto [policy, status, ending] = GENERATE(table<std::string, std::string, bool>({
      {"Never", R"({"containerStatuses": [{"name": "app", "state": {"running": {}}}]})", false},
      {"Never",
       R"({"containerStatuses": [{"name": "app", "state": {"terminated": {"exitCode": 1}}}]})",
       true},
      {"OnFailure",
       R"({"containerStatuses": [{"name": "app", "state": {"terminated": {"exitCode": 1}}}]})",
       false},
      {"Always",
       R"({"containerStatuses": [{"name": "app", "state": {"terminated": {"exitCode": 0}}}]})",
       false},
      {"Never",
       R"({"initContainerStatuses": [{"name": "init", "state": {"terminated": {"exitCode": 0}}}]})",
       false},
      {"Never",
       R"({"initContainerStatuses": [{"name": "init", "state": {"terminated": {"exitCode": 1}}}]})",
       true},
      {"Never",
       R"({"initContainerStatuses": [{"name": "sidecar", "state": {"terminated": {"exitCode": 1}}}]})",
       false},
  }));
  CAPTURE(policy, status);
  Json pod = R"({"spec": {"containers": [{"name": "app"}],
      "initContainers": [{"name": "sidecar", "restartPolicy": "Always"}, {"name": "init"}]}})"_json;
  pod["spec"]["restartPolicy"] = policy;
  pod["status"] = Json::parse(status);
  CHECK(api::ReadPod(pod).ending() == ending);
}

}  // namespace
}  // namespace dra_cpu::testing
