// The plan and Assess, on plain values: no thread, file or socket.
#include "driver/status/assess.h"

#include "tests/support/checks.h"
#include "tests/support/machines.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;
using model::Part;
using model::Severity;

// Eight CPUs. Claim `db` holds 4-5, and has a holder beside a plain container.
struct PlainNode {
  // What the loop sees if every container is as planned. The holder comes last.
  enforce::Observation Observe() {
    snapshot.ledger["db-uid"] = std::make_shared<const model::Claim>(claim);
    const plan::Planner planner(std::make_shared<const ledger::Snapshot>(snapshot), {});
    plan::NodePlan plan = planner.PlanNode({holder, plain}, {});
    plan.complete = true;
    enforce::Observation seen{.plan = std::make_shared<const plan::NodePlan>(std::move(plan))};
    for (const plan::ContainerPlan& one : seen.plan->containers) {
      seen.readings.push_back({.cpus = one.cpus()});
    }
    return seen;
  }

  ledger::Snapshot snapshot{
      .layout = Must(ledger::MakeLayout(MakeMachine({.sockets = 2, .cores_per_l3 = 4}), {})),
      .revision = 7};
  const model::ObjectRef pod{"team", "db-0", "pod-uid"};
  model::Claim claim{
      .ref = {"team", "db", "db-uid"},
      .pods = {pod},
      .grants = {{.request = "cpus", .holding = {.cpus = {4, 5}}, .token = "secret"}}};
  plan::Container holder{.id = "1",
                         .name = "app",
                         .pod = pod,
                         .phase = plan::Phase::kRunning,
                         .tokens = {"secret"},
                         .shares_millis = 2000,
                         .limit_millis = 2000};
  plan::Container plain{.id = "2",
                        .name = "web",
                        .pod = {"team", "web-0", "web-uid"},
                        .phase = plan::Phase::kRunning,
                        .shares_millis = 300};
};

TEST_CASE_METHOD(PlainNode,
                 "The plan gives a holder its CPUs without a limit, and the rest the pool") {
  const std::shared_ptr<const plan::NodePlan> plan = Observe().plan;
  CHECK(plan->pool == Cpus("0-3,6-7"));
  CHECK(plan->pool_request_millis == 300);
  CHECK(plan->containers.at(0).cpus() == plan->pool);
  CHECK(plan->containers.at(1).cpus() == Cpus("4-5"));
  CHECK(plan->containers.at(1).wanted.resources.unlimited);
  CHECK(plan->IdleClaims().empty());
}

TEST_CASE_METHOD(PlainNode, "The plan gives a container with a wrong token nothing") {
  holder.tokens = {"guessed"};
  const std::shared_ptr<const plan::NodePlan> plan = Observe().plan;
  for (const plan::ContainerPlan& one : plan->containers) CHECK(one.cpus() == plan->pool);
  CHECK(plan->IdleClaims() == std::set<std::string>{"db-uid"});
}

TEST_CASE_METHOD(PlainNode, "A node that is as planned has no findings, and is ready") {
  const status::NodeStatus status = status::Assess(Observe(), {{Part::kNri, {.peer = "cri-o"}}});
  CHECK(status.findings.empty());
  CHECK(status.conditions.Unmet().empty());
  CHECK(status.runtime == "cri-o");
  CHECK(status.containers.at(1).claim_uids == std::vector<std::string>{"db-uid"});
  CHECK(status.containers.at(1).actual == Cpus("4-5"));
}

TEST_CASE_METHOD(PlainNode, "An intruder is an error of the holder's, once a repair has failed") {
  enforce::Observation seen = Observe();
  seen.readings[0] = {.cpus = Cpus("0-4")};
  CHECK(status::Assess(seen, {}).findings.empty());

  seen.readings[0].cause = "it will not go";
  seen.readings[0].fix = "end it; or wait";
  CHECK(
      status::Assess(seen, {}).findings ==
      model::Findings{{model::Reason::kNotExclusive,
                       Severity::kError,
                       pod,
                       {"db-uid"},
                       "container app shares CPUs 4 with container team/web-0/web: it will not go",
                       "end it; or wait"}});
}

TEST_CASE_METHOD(PlainNode, "Lost CPUs are a warning, and a low request is only advice") {
  snapshot.stranded["db-uid"] = {5};
  holder.shares_millis = 500;
  const status::NodeStatus status = status::Assess(Observe(), {});
  REQUIRE(status.findings.size() == 2);
  CHECK(status.With(Severity::kAdvice).at(0).fix == "request at least 2");
  const model::Finding loss = status.With(Severity::kWarning).at(0);
  CHECK(loss.reason == model::Reason::kUnavailable);
  CHECK(loss.pod == pod);
  CHECK_THAT(loss.cause, Contains("claim team/db holds CPUs 5"));
}

TEST_CASE_METHOD(PlainNode,
                 "An inherited affinity is an error only where it cuts into a holder's CPUs") {
  enforce::Observation seen = Observe();
  seen.inherited_affinity = Cpus("0-5");
  CHECK(status::Assess(seen, {}).With(Severity::kError).empty());
  CHECK_THAT(status::Assess(seen, {}).findings.at(0).cause, Contains("CPU affinity 0-5"));
  seen.inherited_affinity = Cpus("0-4");
  CHECK_THAT(status::Assess(seen, {}).With(Severity::kError).at(0).cause,
             Contains("leaves CPUs 5 idle"));
}

TEST_CASE_METHOD(PlainNode, "Each part's error is one condition's, and only some cost readiness") {
  const auto [part, name] = GENERATE(table<Part, std::string>({{Part::kKubelet, "kubelet"},
                                                               {Part::kSlices, "slices"},
                                                               {Part::kNri, "runtime"},
                                                               {Part::kLedger, "state"},
                                                               {Part::kLiveFiles, "state"},
                                                               {Part::kCri, ""},
                                                               {Part::kKillWatch, ""}}));
  const status::Conditions conditions =
      status::Assess(Observe(), {{part, {absl::UnavailableError("down")}}}).conditions;
  if (name.empty()) {
    CHECK(conditions.Unmet().empty());
    CHECK(conditions.cri + conditions.pods == "down");
  } else {
    CHECK(conditions.Unmet() == std::vector{std::pair(name, std::string("down"))});
  }
}

TEST_CASE_METHOD(PlainNode,
                 "Prepare waits for its own revision, though an earlier one had the UID") {
  const status::NodeStatus status = status::Assess(Observe(), {});
  CHECK(status.IsReadyFor(claim, 7));
  CHECK_FALSE(status.IsReadyFor(claim, 8));
}

TEST_CASE_METHOD(PlainNode, "Prepare waits for a container that is being moved, and for the host") {
  enforce::Observation seen = Observe();
  seen.readings[0] = {.cpus = Cpus("0-7"), .being_updated = true};
  CHECK_FALSE(status::Assess(seen, {}).IsReadyFor(claim, 7));
  seen.readings[0].being_updated = false;  // The runtime has tried, and failed.
  CHECK(status::Assess(seen, {}).IsReadyFor(claim, 7));

  claim.grants[0].options.tuning.quiet = true;
  CHECK_FALSE(status::Assess(Observe(), {{Part::kTuning, {.revision = 6}}}).IsReadyFor(claim, 7));
  CHECK(status::Assess(Observe(), {{Part::kTuning, {.revision = 7}}}).IsReadyFor(claim, 7));
}

TEST_CASE_METHOD(PlainNode, "Without NRI only a claim that already runs can be prepared") {
  const model::Outcomes no_nri = {{Part::kNri, {absl::UnavailableError("no socket")}}};
  CHECK(status::Assess(Observe(), no_nri).CheckEnforceable(claim).ok());
  holder.phase = plan::Phase::kCreated;
  CHECK(ErrorOf(status::Assess(Observe(), no_nri).CheckEnforceable(claim)) == "no socket");
}

}  // namespace
}  // namespace dra_cpu::testing
