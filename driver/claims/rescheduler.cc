#include "driver/claims/rescheduler.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <utility>

#include "driver/base/status.h"
#include "driver/state/memory_room.h"

namespace dra_cpu::claims {
namespace {

using namespace std::chrono_literals;

// By round. Even the first leaves the slices time to tell the scheduler what is left here.
constexpr std::array<Duration, 6> kDelays = {1s, 5s, 30s, 3min, 15min, 1h};

// A replacement can be refused on one node after another if the scheduler cannot see why, and no
// node knows of the others' rounds. Only a long first wait keeps that slow.
constexpr size_t kFirstUnseenRound = 3;

constexpr Duration kUnknownPodWait = 15s;  // The kubelet can hear of a pod before the daemon does.
constexpr Duration kMemory = 30min;  // How long a controller is remembered after a wait is over.
constexpr Duration kReplacementWindow = 2min;  // A pod that is made later replaces none of ours.
constexpr Duration kRetryAfterError = 5s;

Duration DelayOf(size_t round) { return kDelays.at(std::min(round, kDelays.size() - 1)); }

// Whether a device lacks the amount that is asked of it, which is all that the scheduler counts.
bool ExceedsADevice(const state::Allocation& allocation, const state::Snapshot& now) {
  const state::Layout& layout = *now.layout;
  const auto& groups = layout.allocator.groups();
  std::vector<allocator::Capacity> left = layout.allocator.Capacities(Holdings(now));
  state::Claim placed = allocation.claim;
  for (size_t i = 0; i < allocation.requests.size(); ++i) {
    const allocator::Request& request = allocation.requests[i];
    const auto group = std::ranges::find(groups, request.group, &allocator::Group::id);
    if (group == groups.end()) return true;  // It has been withdrawn.
    int& headroom = left[group - groups.begin()].headroom;
    headroom -= request.cpu_count;
    if (headroom < 0) return true;
    placed.grants[i].holding.group = request.group;
  }
  return !CheckMemoryFits(layout.machine, layout.config, now.ledger, placed).ok();
}

}  // namespace

Rescheduler::Rescheduler(api::Client& client, PodWatch& pods, const state::Keeper& keeper,
                         const Clock& clock, std::function<void(PodEvent)> record)
    : client_(client),
      pods_(pods),
      keeper_(keeper),
      clock_(clock),
      record_(std::move(record)),
      thread_(std::bind_front(&Rescheduler::Run, this)) {}

void Rescheduler::OnRefusal(const state::Allocation& allocation) {
  const Refused refused{allocation.claim.ref, clock_.Now(),
                        ExceedsADevice(allocation, *keeper_.snapshot())};
  const MutexLock lock(mutex_);
  for (const state::ObjectRef& pod : allocation.claim.pods) news_[pod.uid] = refused;
  refused_.Notify();
}

void Rescheduler::Run(const std::stop_token& stop) {
  std::map<std::string, Refused> waiting;
  const auto take_news = [&] {
    const MutexLock lock(mutex_);
    const bool any = !news_.empty();
    waiting.merge(std::exchange(news_, {}));  // A repeated refusal does not restart the wait.
    return any;
  };
  Time next = kNever;
  while (clock_.Await(refused_, take_news, stop, next) || !stop.stop_requested()) {
    const std::shared_ptr<const state::Pods> pods = pods_.Await(stop);
    std::erase_if(rounds_,
                  [&](const auto& entry) { return entry.second.forget_at < clock_.Now(); });
    next = kNever;
    std::erase_if(waiting, [&](const auto& entry) {
      const std::optional<Time> again = Consider(entry.first, entry.second, *pods);
      next = std::min(next, again.value_or(kNever));
      return !again;
    });
  }
}

// Deletes the pod if its time has come. Returns when to look again, if ever.
std::optional<Time> Rescheduler::Consider(const std::string& pod_uid, const Refused& refused,
                                          const state::Pods& pods) {
  const Time now = clock_.Now();
  if (now < refused.at + DelayOf(0)) return refused.at + DelayOf(0);
  const auto known = pods.find(pod_uid);
  if (known == pods.end() && now < refused.at + kUnknownPodWait) return now + DelayOf(0);
  if (known == pods.end() || keeper_.snapshot()->ledger.contains(refused.claim.uid)) return {};
  const state::Pod& pod = *known->second;
  if (pod.controller_uid.empty() || !pod.pending || pod.grace_ends) return {};

  Rounds& rounds = rounds_[pod.controller_uid];
  if (refused.slices_show_it && pod.created > rounds.last + kReplacementWindow) rounds.count = 0;
  const bool starts_round = pod.created >= rounds.last;
  const size_t first_round = refused.slices_show_it ? 0 : kFirstUnseenRound;
  const Time due = refused.at + DelayOf(first_round + (starts_round ? rounds.count : 0));
  rounds.forget_at = std::max(rounds.forget_at, due + kMemory);
  if (now < due) return due;

  const absl::StatusOr<state::WallTime> deleted = Delete(pod, refused.claim);
  if (!deleted.ok()) {
    spdlog::warn("cannot reschedule pod {}: {}", pod.ref.ToString(), Message(deleted.status()));
    const bool may_pass =
        absl::IsUnavailable(deleted.status()) || absl::IsResourceExhausted(deleted.status());
    return may_pass ? std::optional(now + kRetryAfterError) : std::nullopt;
  }
  if (starts_round) rounds = {rounds.count + 1, *deleted, rounds.forget_at};
  return {};
}

// Returns the server's time. The UID keeps either call from hitting a successor of the same name.
absl::StatusOr<state::WallTime> Rescheduler::Delete(const state::Pod& pod,
                                                    const state::ObjectRef& claim) {
  const std::string path = absl::StrFormat(
      "/api/v1/namespaces/%s/pods/%s", api::Escape(pod.ref.name_space), api::Escape(pod.ref.name));
  const std::string why = absl::StrFormat(
      "this node has no room for claim %s, so the pod is deleted for its controller to replace",
      claim.name);
  // A Job's podFailurePolicy can tell by this condition that the pod did not fail. Without a time
  // it looks stale, and Kubernetes' disruption controller clears it if it sees it before the
  // deletion.
  const Json condition = {{"type", "DisruptionTarget"},
                          {"status", "True"},
                          {"lastTransitionTime", Timestamp(clock_.WallTime())},
                          {"reason", "ExclusiveCPUsUnavailable"},
                          {"message", why}};
  const Json patch = {{"metadata", {{"uid", pod.ref.uid}}},
                      {"status", {{"conditions", Json::array({condition})}}}};
  RETURN_IF_ERROR(client_.Send({api::Method::kPatch, path + "/status", patch}).status());
  ASSIGN_OR_RETURN(
      const Json object,
      client_.Send({api::Method::kDelete, path, {{"preconditions", {{"uid", pod.ref.uid}}}}}));
  record_({pod.ref, Severity::kWarning, "CPUsDoubleBooked", why});
  const state::Pod deleted = ReadPod(object);
  return deleted.grace_ends ? *deleted.grace_ends - deleted.grace : pod.created;
}

}  // namespace dra_cpu::claims
