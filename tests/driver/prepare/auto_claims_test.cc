#include "driver/daemon/standby.h"
#include "tests/driver/prepare/auto_node.h"
#include "tests/test_node/fake_pod_resources.h"
#include "topology/numa.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("An unmodified container is created with CPUs of its own, and all that a holder gets") {
  Config config = AutoNode::On();
  config.publish_node_allocatable_mapping = GENERATE(false, true);
  AutoNode node(config);
  node.StartContainer({.id = "plain"});
  const CpuSet cpus = node.Run("db", 2);
  CHECK(cpus.size() == 2);
  CHECK(node.runtime.CpusOf("plain") == node.machine.online - cpus);
  const ContainerView view = node.runtime.Inspect("db");
  CHECK(view.env.at("DRA_CPUSET") == cpus.ToString());
  CHECK(view.limit_millis == 0);
  CHECK(view.mounts.contains("/run/dra-cpu"));
  CHECK(view.mounts.at("/opt/dra-cpu/bin/dra-cpu-exec").source == node.paths().launcher());
  REQUIRE(node.ShowsPinned("db", true));
  CHECK(TextAt(Must(ParseJson(api::ReadPod(node.PodObject("db")).shown_status)), "cpus") ==
        cpus.ToString());
  node.ExpectRulesHold();
  CHECK(node.Capacity("cpudevmachine") == "13");
  CHECK(node.Capacity("budgetmachine") == "13");

  Must(node.Start());
  node.RemoveContainer("db");
  node.StartInPod("db", "db", 2000);
  CHECK(node.runtime.CpusOf("db") == cpus);

  node.RemoveContainer("db");
  node.DeletePod("db");
  node.ExpectRulesHold();
  CHECK(node.StoredLedger().empty());
}

TEST_CASE("Only the containers that the static policy would pin get automatic claims") {
  const auto sizes = [](const std::map<std::string, std::string>& cpus,
                        const Json& patch = Json::object()) {
    Json object = GuaranteedPod("pod", cpus);
    object.merge_patch(patch);
    const model::Pod pod = api::ReadPod(object);
    model::Sizes wanted;
    for (const auto& [name, spec] : pod.containers)
      wanted[name] = model::WholeCpus(spec.request_millis);
    return model::WhyNotAutomatic(pod) ? model::Sizes() : model::AutoClaimSizes(pod, wanted);
  };
  using Sizes = model::Sizes;
  CHECK(sizes({{"a", "2000m"}, {"b", "1500m"}, {"c", "3"}}) == Sizes{{"a", 2}, {"c", 3}});
  CHECK(sizes({{"init", "1"}, {"a", "2"}}) == Sizes{{"a", 2}});
  CHECK(sizes({{"init1", "3"}, {"init2", "5"}, {"a", "2"}}) == Sizes{{"a", 2}, {"init2", 3}});
  Json sidecars = GuaranteedPod("pod", {{"init1", "1"}, {"init2", "4"}, {"init3", "1"}});
  for (const int i : {0, 2}) sidecars["spec"]["initContainers"][i]["restartPolicy"] = "Always";
  CHECK(sizes({{"a", "2"}}, sidecars) == Sizes{{"a", 2}, {"init1", 1}, {"init2", 1}, {"init3", 1}});

  Json burstable = R"({"status": {"qosClass": "Burstable"}})"_json;
  CHECK(sizes({{"a", "2"}}, burstable).empty());
  burstable["metadata"]["annotations"]["dra.cpu/exclusive"] = "True";
  CHECK(sizes({{"a", "2"}}, burstable) == Sizes{{"a", 2}});
  CHECK(sizes({{"a", "2"}}, R"({"metadata": {"annotations": {"dra.cpu/exclusive": "false"}}})"_json)
            .empty());
  CHECK(sizes({{"a", "2"}}, R"({"spec": {"resources": {"limits": {"cpu": 8}}}})"_json).empty());
}

TEST_CASE("An init container borrows its pod's CPUs, and what only it needs ends with it") {
  AutoNode node;
  Json pod = GuaranteedPod("db", {{"init-large", "3"}, {"init-small", "1"}, {"app", "2"}});
  node.Arrive(pod, "db");
  for (const auto& [init, cpus] : {std::pair("init-large", 3), std::pair("init-small", 1)}) {
    node.StartInPod("db", init, int64_t{1000} * cpus);
    CHECK(node.runtime.CpusOf(init).size() == cpus);
    CHECK(Eventually(
        [&, name = init] { return node.AutoCpus("db").Contains(node.runtime.CpusOf(name)); }));
    node.RemoveContainer(init);
  }
  node.StartInPod("db", "app", 2000);
  pod["status"]["phase"] = "Running";
  node.PutPod(pod);
  CHECK(Eventually([&] { return node.AutoCpus("db") == node.runtime.CpusOf("app"); }));
  CHECK(node.AutoCpus("db").size() == 2);
}

TEST_CASE("The containers of a pod share a NUMA node if one has room") {
  AutoNode node;
  node.Launch("a", {{"cpudevnuma002", 2}});
  node.Launch("b", {{"cpudevnuma003", 2}});
  node.Arrive(GuaranteedPod("db", {{"one", "2"}, {"two", "2"}}), "db");
  node.StartInPod("db", "one", 2000);
  node.StartInPod("db", "two", 2000);
  CHECK((node.runtime.CpusOf("one") | node.runtime.CpusOf("two")) == Cpus("4-7"));
}

TEST_CASE("A namespace opts in by its label, and its template says what to ask for") {
  AutoNode node({.auto_claims = {.enabled = true}});
  node.api.Put("/api/v1/namespaces/default", Json::object());
  node.PutPod(GuaranteedPod("db", {{"db", "2"}}));
  node.StartInPod("db", "db", 2000);
  CHECK(node.runtime.CpusOf("db") == node.machine.online);

  Json claim_template;
  Json& devices = claim_template["spec"]["spec"]["devices"];
  devices["requests"][0] = {{"name", "cpus"},
                            {"exactly", {{"deviceClassName", "own.numa.dra.cpu"}}}};
  devices["config"][0] = ConfigEntry({{"memory", "local"}});
  node.api.Put("/apis/resource.k8s.io/v1/namespaces/default/resourceclaimtemplates/dra-cpu-auto",
               claim_template);
  Json device_class;
  device_class["spec"]["config"][0] = ConfigEntry({{"threads", "one"}});
  node.api.Put("/apis/resource.k8s.io/v1/deviceclasses/own.numa.dra.cpu", device_class);
  node.api.Put("/api/v1/namespaces/default",
               R"({"metadata": {"labels": {"dra.cpu/auto": "true"}}})"_json);
  node.clock.Advance(std::chrono::minutes(5));
  CHECK(node.HasCpus("db", 1));
  node.ExpectEvent("db", "CPUsPinnedLate");
  node.ExpectRulesHold();
  const model::Grant grant = node.StoredLedger().begin()->second->grants.at(0);
  CHECK(grant.holding.group.level == allocator::Level::kNuma);
  CHECK(grant.options.local_memory);
}

TEST_CASE("A pod that no device of its class has room for gets a wider one") {
  Config config = AutoNode::On();
  config.auto_claims.device_class = "numa.dra.cpu";
  AutoNode node(config);
  CHECK(node.Run("db", 6).size() == 6);
  node.ExpectEvent("db", "CPUsNotAligned: container db got CPUs");
  node.ExpectRulesHold();
}

TEST_CASE("A pod with a CPU claim of its own is left alone, but not one with another driver's") {
  AutoNode node;
  node.Allocate(AllocatedClaim("cpus", {{"cpudevmachine", 1}}));
  node.Allocate(AllocatedClaim("gpu", {{.device = "gpu-0", .driver = "gpu.example.com"}}));
  for (const std::string name : {"cpus", "gpu"}) {
    Json pod = GuaranteedPod(name, {{name, "2"}});
    pod["spec"]["resourceClaims"][0] = {{"name", "own"}, {"resourceClaimName", name}};
    node.PutPod(pod);
    node.StartInPod(name, name, 2000);
  }
  CHECK(node.HasCpus("gpu", 2));
  node.ExpectRulesHold();
  CHECK(node.StoredLedger().size() == 1);
}

TEST_CASE("A pod stays pinned, and so ready, through a problem that comes of its own load") {
  Config config = AutoNode::On();
  config.tuning.threads = true;
  config.auto_claims.cpu_config = {{"workerThreads", "db"}};
  AutoNode node(config);
  node.Run("db", 2);
  REQUIRE(node.ShowsPinned("db", true));
  const auto cgroup = node.paths().host_root / "sys/fs/cgroup/kubepods" / PodRef("db").uid / "db";
  std::string threads;
  constexpr int kBeyondRealIds = 1 << 23;
  for (int i = 0; i < 2001; ++i) threads += std::to_string(kBeyondRealIds + i) + "\n";
  WriteText(cgroup / "cgroup.threads", threads);
  WriteText(cgroup / "cpu.max", "max 100000\n");
  const auto shown = [&] { return api::ReadPod(node.PodObject("db")); };
  REQUIRE(Eventually(
      [&] { return shown().shown_status.find("CPUThreadsNotPlaced") != std::string::npos; }));
  CHECK(shown().shown_pinned == true);
}

TEST_CASE("With no room a container runs on the pool under its limit, until a holder ends") {
  AutoNode node;
  node.Launch("hog", {{"cpudevmachine", 14}});
  node.PutPod(GuaranteedPod("db", {{"db", "3"}}));
  node.StartInPod("db", "db", 3000);
  CHECK(node.runtime.CpusOf("db") == node.machine.online - node.CpusOfClaim("hog"));
  CHECK(node.runtime.Inspect("db").limit_millis == 3000);
  node.ExpectEvent("db", "CPUsNotPinned: container db runs on the shared pool");
  CHECK(node.ShowsPinned("db", false));

  node.Finish("hog");
  CHECK(node.HasCpus("db", 3));
  CHECK(node.ShowsPinned("db", true));
  CHECK(Eventually([&] { return node.runtime.Inspect("db").limit_millis == 0; }));
  node.ExpectEvent("db", "required_plugins");
}

TEST_CASE("A container that restarts while the daemon is away is pinned in place, and told so") {
  AutoNode node;
  const CpuSet cpus = node.Run("db", 2);
  node.Stop();
  node.RemoveContainer("db");
  node.StartInPod("db", "db", 2000);
  Must(node.Start());
  CHECK(Eventually([&] { return node.runtime.CpusOf("db") == cpus; }));
  node.ExpectEvent("db", "CPUsPinnedLate");
}

TEST_CASE("A container keeps its CPUs until it has stopped, though its pod is gone") {
  AutoNode node;
  const CpuSet cpus = node.Run("victim", 15);
  node.DeletePod("victim");
  node.PutPod(GuaranteedPod("urgent", {{"urgent", "15"}}));
  REQUIRE(Eventually([&] { return node.KnowsPod(PodRef("urgent")); }));
  CHECK_FALSE(
      Eventually([&] { return node.AutoCpus("victim") != cpus; }, std::chrono::milliseconds(200)));
  node.RemoveContainer("victim");
  node.StartInPod("urgent", "urgent", 15'000);
  CHECK(Eventually([&] { return node.runtime.CpusOf("urgent") == cpus; }));
}

TEST_CASE("A claim that the scheduler has allocated takes the place of one that has not started") {
  AutoNode node;
  node.Arrive(GuaranteedPod("db", {{"db", "4"}}), "db");
  const CpuSet first = node.AutoCpus("db");
  const std::string device =
      absl::StrFormat("cpudevnuma%03d", NodesOf(node.machine, first).front());
  CHECK(node.Launch("written", {{device, 4}}) == first);
  node.StartInPod("db", "db", 4000);
  REQUIRE(node.HasCpus("db", 4));
  node.ExpectRulesHold();

  const CpuSet kept = node.runtime.CpusOf("db");
  node.Allocate(AllocatedClaim(
      "late", {{absl::StrFormat("cpudevnuma%03d", NodesOf(node.machine, kept).front()), 4}}));
  CHECK_THAT(ErrorOf(node.Prepare("late")), Catch::Contains("once a holder ends"));
}

TEST_CASE("A resize keeps a container's CPUs, and adds or drops the difference") {
  AutoNode node;
  const auto resize = [&](int64_t millis) {
    node.PutPod(GuaranteedPod("db", {{"db", absl::StrFormat("%dm", millis)}}));
    node.runtime.Resize("db", millis, millis);
  };
  const auto limit_becomes = [&](int64_t millis) {
    return Eventually([&] { return node.runtime.Inspect("db").limit_millis == millis; });
  };
  const CpuSet two = node.Run("db", 2);
  resize(4000);
  REQUIRE(node.HasCpus("db", 4));
  const CpuSet four = node.runtime.CpusOf("db");
  CHECK(four.Contains(two));
  CHECK(NodesOf(node.machine, four).size() == 1);
  CHECK(limit_becomes(0));

  node.PutPod(GuaranteedPod("db", {{"db", "9"}}));  // The kubelet has not accepted this one.
  CHECK_FALSE(Eventually([&] { return node.runtime.CpusOf("db") != four; },
                         std::chrono::milliseconds(200)));
  resize(16'000);
  node.ExpectEvent("db", "keeps CPUs " + four.ToString());

  resize(1000);
  REQUIRE(node.HasCpus("db", 1));
  CHECK(four.Contains(node.runtime.CpusOf("db")));
  resize(1500);
  CHECK(node.HasCpus("db", 16));
  CHECK(limit_becomes(1500));
  CHECK(node.Status().With(model::Severity::kError).empty());
  resize(3000);
  CHECK(node.HasCpus("db", 3));
  node.ExpectRulesHold();
}

TEST_CASE("Containers that the static policy has pinned keep their CPUs") {
  AutoNode node({.auto_claims = {.enabled = true}}, TestNode::Boot::kLater);
  for (const auto& [name, cpus] : {std::pair("a", "0,9"), std::pair("b", "5-6")}) {
    node.PutPod(GuaranteedPod(name, {{name, "2"}}));
    node.StartInPod(name, name, 2000, cpus);
  }
  const std::string rest = "1-4,7-8,10-15";
  node.StartContainer({.id = "as-large-as-the-rest", .request_millis = 12'000, .cpus = rest});
  node.StartContainer({.id = "daemon", .request_millis = 100, .cpus = rest});
  node.StartContainer({.id = "just-started"});
  Must(node.Start());
  node.ExpectRulesHold();
  CHECK(node.runtime.CpusOf("a") == Cpus("0,9"));
  CHECK(node.runtime.CpusOf("b") == Cpus("5-6"));
  CHECK(node.runtime.CpusOf("just-started") == Cpus(rest));
  CHECK(node.ShowsPinned("a", true));
  CHECK(node.Status().findings.empty());
}

TEST_CASE("A container whose request is as large as the pool does not take it at a restart") {
  AutoNode node({.auto_claims = {.enabled = true}});
  node.Launch("written", {{"cpudevmachine", 13}});
  node.StartContainer({.id = "plain", .request_millis = 3000});
  Must(node.Start());
  node.ExpectRulesHold();
  CHECK(node.StoredLedger().size() == 1);
}

TEST_CASE("One that gets no automatic claim after the static policy is under its limit again") {
  AutoNode node({}, TestNode::Boot::kLater);
  node.PutPod(GuaranteedPod("db", {{"db", "2"}}));
  node.StartInPod("db", "db", 2000, "4-5");
  node.runtime.Resize("db", 2000, -1);  // The kubelet lifts it.
  REQUIRE(node.runtime.Inspect("db").limit_millis == 0);
  Must(node.Start());
  CHECK(node.HasCpus("db", 16));
  CHECK(Eventually([&] { return node.runtime.Inspect("db").limit_millis == 2000; }));
}

TEST_CASE("An init container that the static policy has pinned keeps its CPUs until it ends") {
  AutoNode node(AutoNode::On(), TestNode::Boot::kLater);
  node.PutPod(GuaranteedPod("db", {{"init", "2"}, {"app", "4"}}));
  node.StartInPod("db", "init", 2000, "1,5");
  Must(node.Start());
  REQUIRE(node.ShowsPinned("db", true));
  CHECK_FALSE(Eventually([&] { return node.runtime.CpusOf("init") != Cpus("1,5"); },
                         std::chrono::milliseconds(200)));
  node.RemoveContainer("init");
  node.StartInPod("db", "app", 4000);
  CHECK(node.HasCpus("app", 4));
}

TEST_CASE("Back under the static policy, a pod that only its annotation pinned has its limit") {
  AutoNode node;
  node.Run("db", 2);
  Json pod = GuaranteedPod("burstable", {{"burstable", "2"}});
  pod["status"]["qosClass"] = "Burstable";
  pod["metadata"]["annotations"]["dra.cpu/exclusive"] = "true";
  node.Arrive(pod, "burstable");
  node.StartInPod("burstable", "burstable", 2000);
  const CpuSet cpus = node.runtime.CpusOf("burstable");
  const model::Pods pods = *node.Status().pods;
  node.Stop();
  Must(daemon::HandOverToKubelet(node.settings, node.disk, pods));
  CHECK(node.runtime.Inspect("burstable").limit_millis == 2000);
  CHECK(node.runtime.CpusOf("burstable") == cpus);
  CHECK(node.runtime.Inspect("db").limit_millis == 0);
  CHECK(node.StoredLedger().empty());
}

TEST_CASE("A pod that has failed gives its CPUs back, though its container never started") {
  AutoNode node;
  Json pod = GuaranteedPod("job", {{"job", "2"}});
  node.Arrive(pod, "job");
  const model::ObjectRef ref = PodRef("job");
  Must(node.runtime.Create(
      {.id = "job", .pod = {ref.name_space, ref.name, ref.uid}, .request_millis = 2000}));
  pod["status"]["phase"] = "Failed";
  node.PutPod(pod);
  CHECK(Eventually([&] { return node.StoredLedger().empty(); }));
}

TEST_CASE("Pods that wait with a part of their CPUs leave the ledger at rest") {
  AutoNode node;
  for (const char* name : {"a", "b"}) {
    node.Arrive(GuaranteedPod(name, {{"fits", "1"}, {"too-large", "15"}}), name);
  }
  const uint64_t revision = node.Status().revision;
  // Each is placed again a few times, since no kubelet tells of its devices here.
  CHECK_FALSE(Eventually([&] { return node.Status().revision > revision + 20; },
                         std::chrono::milliseconds(500)));
}

TEST_CASE("A container that comes back with a fraction is not told of the CPUs that it had") {
  AutoNode node;
  node.Run("db", 2);
  node.RemoveContainer("db");
  node.PutPod(GuaranteedPod("db", {{"db", "1500m"}}));
  node.StartInPod("db", "db", 1500);
  CHECK_FALSE(node.runtime.Inspect("db").env.contains("DRA_CPUSET"));
  CHECK(node.runtime.CpusOf("db") == node.machine.online);
}

TEST_CASE("A container starts while the API server, the kubelet or the disk hangs") {
  AutoNode node;
  std::optional<FakePodResources> kubelet(std::in_place, node.paths().kubelet_pod_resources());
  const std::string fault = GENERATE("API server", "kubelet", "disk");
  CAPTURE(fault);
  node.ExpectRulesHold();
  if (fault == "API server") node.api.Hang(true);
  if (fault == "kubelet") kubelet->Hang();
  if (fault == "disk") node.disk.Hang();
  for (const char* name : {"a", "b"}) {
    node.PutPod(GuaranteedPod(name, {{name, "2"}}));
    node.StartInPod(name, name, 2000);
  }
  CHECK(node.runtime.plugins().size() == 1);
  node.api.Hang(false);
  node.disk.Resume();
  CHECK(node.HasCpus("a", 2));
  CHECK(node.HasCpus("b", 2));
  kubelet.reset();
  node.ExpectRulesHold();
}

TEST_CASE("A full disk costs no container its CPUs, even if the daemon then starts again") {
  AutoNode node;
  node.disk.Arm(FaultyDisk::Fault::kFull, 0);
  node.PutPod(GuaranteedPod("db", {{"db", "2"}}));
  node.StartInPod("db", "db", 2000);
  REQUIRE(Eventually([&] { return Cpus(node.runtime.Inspect("db").stored_cpus).size() == 2; }));
  const CpuSet cpus = node.runtime.CpusOf("db");
  node.Stop();
  node.disk.Heal();
  REQUIRE(node.StoredLedger().empty());
  Must(node.Start());
  CHECK(Eventually([&] { return node.AutoCpus("db") == cpus; }));
}

}  // namespace
}  // namespace dra_cpu::testing
