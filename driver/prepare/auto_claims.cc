#include "driver/prepare/auto_claims.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "driver/base/status.h"
#include "driver/enforce/host/tuning.h"
#include "driver/model/device_name.h"

namespace dra_cpu::prepare {
namespace {

using model::Reason;
using model::Severity;
using LiveContainers = std::map<std::string, const plan::Container*>;

constexpr std::chrono::minutes kOptInRecheck(5);  // A namespace may get its label later.
constexpr std::chrono::milliseconds kPodPoll(5);
constexpr std::chrono::hours kAheadOfOtherWork(-1);
constexpr std::chrono::milliseconds kReplyMargin(10);

// The runtime tells of no stop for a container that failed to start, so that one stays listed.
std::map<std::string, LiveContainers> LiveByPodUid(const plan::NodePlan& plan) {
  std::map<std::string, LiveContainers> live;
  for (const plan::ContainerPlan& one : plan.containers) {
    if (!one.running() && one.pod && one.pod->finished) continue;
    const plan::Container*& known = live[one.container.pod.uid][one.container.name];
    if (known == nullptr || std::pair(known->phase, known->revision) <
                                std::pair(one.container.phase, one.container.revision)) {
      known = &one.container;
    }
  }
  return live;
}

// A pod's spec changes before the kubelet accepts a resize, if it ever does. So a container that
// exists goes by its CPU shares, and one that is between two runs keeps what it has.
model::Sizes SizesOf(const model::Pod& pod, const LiveContainers& live,
                     const ledger::AutoClaims& claims, int step) {
  if (model::WhyNotAutomatic(pod)) return {};
  model::Sizes wanted;
  for (const auto& [name, spec] : pod.containers) {
    if (spec.runs_first && !pod.pending && !live.contains(name)) continue;
    int cpus = model::WholeCpus(spec.request_millis);
    if (live.contains(name)) {
      const int64_t millis = live.at(name)->shares_millis;
      if (spec.request_millis > 0 && millis < plan::kLargestSharesMillis) {
        cpus = model::WholeCpus(millis);
      }
    } else if (claims.contains(name) && !claims.at(name)->tentative && !spec.runs_first) {
      cpus = claims.at(name)->cpus().size();
    }
    wanted[name] = (cpus + step - 1) / step * step;
  }
  // An init container that was adopted keeps its CPUs, and those that follow it wait for its end.
  const auto runs_on_its_own = [&](const auto& claim) {
    const std::string& name = claim.first;
    return live.contains(name) && wanted.contains(name) && pod.containers.at(name).runs_first &&
           claim.second->cpus().size() == wanted.at(name);
  };
  if (std::ranges::any_of(claims, runs_on_its_own)) {
    std::erase_if(wanted, [&](const auto& one) {
      return !live.contains(one.first) && !claims.contains(one.first);
    });
  }
  return model::AutoClaimSizes(pod, wanted);
}

// A pod with CPUs of its own is left alone, unless it says otherwise.
absl::StatusOr<std::set<std::string>> RuledOutByClaims(api::Client& client, const model::Pod& pod) {
  std::set<std::string> containers;
  for (const std::string& claim : pod.claim_names) {
    ASSIGN_OR_RETURN(const Json object,
                     Within("cannot read its claim " + claim,
                            client.Get(api::PathOf({pod.ref.name_space, claim}))));
    if (std::ranges::none_of(api::ResultsOf(object), api::TakesCpus)) continue;
    for (const auto& [name, container] : pod.containers) {
      if (pod.exclusive != "true" ||
          std::ranges::count(container.claims, claim, &model::ClaimUse::claim) > 0) {
        containers.insert(name);
      }
    }
  }
  return containers;
}

model::Finding Shortfall(const model::Pod& pod, const std::string& container, int size,
                         const ledger::AutoClaims& claims, const absl::Status& refusal) {
  const std::string has = claims.contains(container)
                              ? "keeps CPUs " + claims.at(container)->cpus().ToString()
                              : "runs on the shared pool";
  const bool no_room = absl::IsResourceExhausted(refusal);
  return {Reason::kNotPinned,
          Severity::kError,
          pod.ref,
          {model::AutoClaimOf(pod.ref, container).ref.uid},
          absl::StrFormat("container %s %s instead of %d exclusive CPUs: %s", container, has, size,
                          no_room ? "the node has too few free" : Message(refusal)),
          no_room ? "it gets them as soon as a holder ends"
          : absl::IsInvalidArgument(refusal) || absl::IsNotFound(refusal)
              ? "correct its request, the chart's autoClaims or the template dra-cpu-auto"
              : "the daemon tries again"};
}

}  // namespace

void AutoClaims::Follow(std::shared_ptr<const plan::NodePlan> plan) {
  worker_.Post("round", {}, [this, plan = std::move(plan)] { return Round(*plan); });
}

// The runtime takes one container at a time, so a thread that hangs must cost only the first.
void AutoClaims::AwaitClaim(const plan::Container& container) {
  if (behind_) return;
  if (model::WholeCpus(container.shares_millis) == 0 &&
      ledger::AutoClaimsOf(parts_.writer.snapshot()->ledger, container.pod).empty()) {
    return;
  }
  if (!parts_.pods.follows() && !parts_.pods.known()->contains(container.pod.uid)) return;
  const Clock& clock = parts_.clock;
  const Time deadline = clock.Now() + kLongestWait - kReplyMargin;
  worker_.Post("creation", kAheadOfOtherWork,
               std::bind_front(&AutoClaims::Serve, this, Creation{container, deadline}));
  if (!served_.Await(clock, [&](Time served) { return served >= deadline; }, deadline)) {
    behind_ = true;
    return;
  }
  const std::shared_ptr<const ledger::Snapshot> snapshot = parts_.writer.snapshot();
  for (const auto& [name, claim] : ledger::AutoClaimsOf(snapshot->ledger, container.pod)) {
    const auto is_ready = [&, &own = *claim](const auto& status) {
      return status->IsReadyFor(own, snapshot->revision);
    };
    parts_.feed.Await(clock, is_ready, deadline);
  }
}

Time AutoClaims::Serve(const Creation& creation) {
  behind_ = false;
  const Time now = parts_.clock.Now();
  const std::shared_ptr<const model::Pods> pods = parts_.pods.known();
  const auto pod = pods->find(creation.container.pod.uid);
  // The kubelet can hear of a pod before the driver does.
  if (pod == pods->end()) return now + kPodPoll < creation.deadline ? now + kPodPoll : kNever;
  if (!model::WhyNotAutomatic(*pod->second)) {
    const plan::NodePlan plan = parts_.inputs.Plan();
    std::map<std::string, Live> live = LiveByPodUid(plan);
    if (plan.complete) EndClaimsOfEndedPods(live, *pods);
    Reconcile(*pod->second, live[pod->first], &creation);
  }
  served_.Set(creation.deadline);
  Report();
  return kNever;
}

// It returns after each pod that took any work, so that a creation never waits for more than one.
Time AutoClaims::Round(const plan::NodePlan& plan) {
  behind_ = false;
  if (!plan.complete) return kNever;
  const std::shared_ptr<const model::Pods> pods = parts_.pods.known();
  std::map<std::string, Live> live = LiveByPodUid(plan);
  EndClaimsOfEndedPods(live, *pods);
  const bool busy = std::ranges::any_of(*pods, [&](const auto& entry) {
    return Reconcile(*entry.second, live[entry.first], nullptr);
  });
  Report();
  Time next = busy ? parts_.clock.Now() : kNever;
  for (const auto& [uid, candidate] : candidates_) next = std::min(next, candidate.retry_at);
  return next;
}

// A container keeps its CPUs until it has stopped, also after a forced deletion.
void AutoClaims::EndClaimsOfEndedPods(const std::map<std::string, Live>& live,
                                      const model::Pods& pods) {
  const auto has_ended = [&](const std::string& uid) {
    return pods.contains(uid) ? pods.at(uid)->ending() : parts_.pods.follows();
  };
  std::erase_if(candidates_, [&](const auto& entry) {
    return !pods.contains(entry.first) || has_ended(entry.first);
  });
  const std::shared_ptr<const ledger::Snapshot> snapshot = parts_.writer.snapshot();
  for (const auto& [uid, claim] : snapshot->ledger) {
    if (!claim->automatic()) continue;
    const model::ObjectRef& pod = claim->pods.front();
    if (live.contains(pod.uid) || !has_ended(pod.uid)) continue;
    parts_.writer.Assign({.pod = pod});
    spdlog::info("freed CPUs [{}] of pod {}, which has ended", claim->cpus().ToString(),
                 pod.ToString());
  }
}

// Returns whether there was anything to do.
bool AutoClaims::Reconcile(const model::Pod& pod, const Live& live, const Creation* creation) {
  if (pod.ending()) return false;
  const std::shared_ptr<const ledger::Snapshot> snapshot = parts_.writer.snapshot();
  const ledger::AutoClaims before = ledger::AutoClaimsOf(snapshot->ledger, pod.ref);
  Live sized = live;
  if (creation != nullptr) sized[creation->container.name] = &creation->container;
  const model::Sizes sizes = SizesOf(pod, sized, before, snapshot->layout->allocator.step());
  if (sizes.empty() && before.empty()) {
    candidates_.erase(pod.ref.uid);
    return false;
  }
  const auto is_tentative = [](const auto& claim) { return claim.second->tentative; };
  const bool tentative = sized.empty() && std::ranges::all_of(before, is_tentative);
  Candidate& candidate = candidates_[pod.ref.uid];
  if (sizes == candidate.sizes && tentative == candidate.tentative && before == candidate.claims &&
      parts_.clock.Now() < candidate.retry_at &&
      (tentative || candidate.findings.empty() || snapshot->revision == candidate.revision)) {
    return false;
  }

  candidate.sizes = sizes;
  candidate.tentative = tentative;
  candidate.claims = before;
  candidate.revision = snapshot->revision;  // A later one may have CPUs that the attempt missed.
  candidate.retry_at = kNever;
  const ledger::Refusals refusals = Assign(pod, live, candidate);
  candidate.claims = ledger::AutoClaimsOf(parts_.writer.snapshot()->ledger, pod.ref);
  candidate.findings.clear();
  for (const auto& [name, refusal] : refusals) {
    candidate.findings.push_back(Shortfall(pod, name, sizes.at(name), candidate.claims, refusal));
  }
  // A tentative claim can give way at any moment of the attempt.
  const auto has_vanished = [&](const auto& size) {
    return !candidate.claims.contains(size.first) && !refusals.contains(size.first) &&
           !candidate.with_written_claims.contains(size.first);
  };
  if (candidate.settings && std::ranges::any_of(sizes, has_vanished)) {
    candidate.retry_at = parts_.clock.Now();
  }
  Announce(pod, candidate, before);
  return true;
}

// A pod that has a claim stays opted in.
void AutoClaims::LookUp(const model::Pod& pod, const Config& config, Candidate& candidate) {
  const auto look_up = [&]() -> absl::Status {
    if (candidate.claims.empty()) {
      ASSIGN_OR_RETURN(const bool opted_in, IsOptedIn(parts_.client, config, pod.ref.name_space));
      if (!opted_in) return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(candidate.with_written_claims, RuledOutByClaims(parts_.client, pod));
    ASSIGN_OR_RETURN(candidate.settings,
                     ReadAutoSettings(parts_.client, config, pod.ref.name_space));
    return absl::OkStatus();
  };
  if (candidate.settings) return;
  if (parts_.clock.Now() >= candidate.look_up_at) {
    candidate.look_up_error = look_up();
    candidate.look_up_at =
        parts_.clock.Now() +
        (candidate.look_up_error.ok() ? Duration(kOptInRecheck) : candidate.backoff.Next());
  }
  if (!candidate.settings) candidate.retry_at = candidate.look_up_at;
}

ledger::Refusals AutoClaims::Assign(const model::Pod& pod, const Live& live, Candidate& candidate) {
  const auto is_open = [&](const std::string& name) {
    return !candidate.claims.contains(name) ||
           (candidate.claims.at(name)->tentative && live.empty());
  };
  ledger::PodAllocation wanted{pod.ref, candidate.sizes, candidate.tentative};
  ledger::Refusals refusals;
  if (std::ranges::any_of(candidate.sizes, [&](const auto& one) { return is_open(one.first); })) {
    LookUp(pod, parts_.writer.snapshot()->layout->config, candidate);
  }
  if (!candidate.settings && candidate.claims.empty() && candidate.look_up_error.ok()) return {};

  parts_.reserved_cpus.Refresh().IgnoreError();  // The daemon's own call reports it.
  const std::shared_ptr<const ledger::Snapshot> snapshot = parts_.writer.snapshot();
  const ledger::Layout& layout = *snapshot->layout;
  bool has_fresh_hints = false;
  for (const auto& [name, size] : candidate.sizes) {
    if (!is_open(name) || candidate.with_written_claims.contains(name)) continue;
    if (!candidate.settings) {
      refusals[name] = candidate.look_up_error;
      continue;
    }
    const auto& [level, options] = *candidate.settings;
    ledger::Allocation fresh{.claim = model::AutoClaimOf(pod.ref, name)};
    AddGrant({.request = model::kAutoRequestName, .pool = node_name_}, {level}, size, options,
             fresh);
    absl::Status admitted = model::CheckNames(fresh.claim);
    admitted.Update(host::AdmitTuning(host_root_, layout, fresh));
    if (!admitted.ok()) {
      refusals[name] = admitted;
      continue;
    }
    if (options.align) {
      if (!std::exchange(has_fresh_hints, true)) {
        PodHints hints = aligner_.HintsOf(pod.ref, &pod, layout.machine);
        if (hints.complete || !candidate.hints.complete) candidate.hints = std::move(hints);
      }
      Prefer({candidate.hints.containers[name]}, fresh.requests.front());
    }
    wanted.fresh.push_back(std::move(fresh));
  }
  if (candidate.tentative && has_fresh_hints && !candidate.hints.complete) {
    candidate.retry_at = parts_.clock.Now() + candidate.backoff.Next();
  }
  wanted.promised = parts_.promises.Outstanding(*parts_.pods.known(), snapshot->ledger, {});
  const auto has_started = [&] { return behind_ || parts_.inputs.HasContainerOf(pod.ref); };
  refusals.merge(parts_.writer.Assign(std::move(wanted), has_started));
  return refusals;
}

// Logs each claim that is new or has changed, and tells the pod if it is wider than its class.
void AutoClaims::Announce(const model::Pod& pod, const Candidate& candidate,
                          const ledger::AutoClaims& before) {
  for (const auto& [name, claim] : candidate.claims) {
    if (claim->tentative || (before.contains(name) && before.at(name) == claim)) continue;
    const std::string cpus = claim->cpus().ToString();
    spdlog::info("container {}/{} has CPUs [{}]", pod.ref.ToString(), name, cpus);
    const allocator::Level level = claim->grants.front().holding.group.level;
    if (!candidate.settings || level >= candidate.settings->level) continue;
    parts_.events.Record(
        {Reason::kNotAligned,
         Severity::kAdvice,
         pod.ref,
         {claim->ref.uid},
         absl::StrFormat("container %s got CPUs %s, since no %s device had room", name, cpus,
                         model::LevelName(candidate.settings->level)),
         "to have the scheduler find a node that has, give the pod a claim of its own"});
  }
}

// The disk comes last, so that no creation waits for it.
void AutoClaims::Report() {
  model::Outcome outcome;
  for (const auto& [uid, candidate] : candidates_) {
    if (candidate.tentative) continue;
    outcome.findings.insert(outcome.findings.end(), candidate.findings.begin(),
                            candidate.findings.end());
  }
  parts_.board.Set(model::Part::kAutoClaims, outcome);
  parts_.writer.StoreAssigned();
}

}  // namespace dra_cpu::prepare
