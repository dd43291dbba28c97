#include "driver/prepare/rescheduler.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/numbers.h"
#include "driver/api/collection.h"
#include "driver/api/pod_reader.h"
#include "driver/base/status.h"
#include "driver/ledger/memory_room.h"
#include "driver/prepare/replacement.h"

namespace dra_cpu::prepare {
namespace {

using namespace std::chrono_literals;

// By round. Even the first leaves the slices time to tell the scheduler what is left here.
constexpr std::array<Duration, 6> kDelays = {1s, 5s, 30s, 3min, 15min, 1h};

// If the scheduler cannot see why a pod was refused, its replacement is likely to fare no better.
constexpr int kFirstUnseenRound = 3;
constexpr Duration kReplacementWindow = 2min;  // A pod that is made later replaces none of ours.
constexpr Duration kRetryAfterError = 5s;

// The Event of a deletion has these labels, from which every node knows the round of a replacement.
constexpr char kControllerLabel[] = "dra.cpu/controller";  // Its UID.
constexpr char kRoundLabel[] = "dra.cpu/round";
constexpr char kDeletedAtLabel[] = "dra.cpu/deleted-at";  // Unix time, by the API server's clock.

std::string NamespacePath(const model::ObjectRef& pod) {
  return "/api/v1/namespaces/" + api::Escape(pod.name_space);
}

Duration DelayOf(int round) { return kDelays.at(std::min<size_t>(round, kDelays.size() - 1)); }

// Whether a device lacks the amount that is asked of it, which is all that the scheduler counts.
// The pod's other claims do not count: they would be in its replacement's way on any node.
bool ExceedsADevice(const ledger::Allocation& allocation, ledger::Snapshot now) {
  std::erase_if(now.ledger, [&](const auto& entry) {
    const std::vector<model::ObjectRef>& pods = entry.second->pods;
    return std::ranges::find_first_of(pods, allocation.claim.pods) != pods.end();
  });
  const ledger::Layout& layout = *now.layout;
  const auto& groups = layout.allocator.groups();
  std::vector<allocator::Capacity> left = layout.allocator.Capacities(Holdings(now));
  model::Claim placed = allocation.claim;
  for (size_t i = 0; i < allocation.requests.size(); ++i) {
    const allocator::Request& request = allocation.requests[i];
    const auto group = std::ranges::find(groups, request.group, &allocator::Group::id);
    if (group == groups.end()) return true;  // It has been withdrawn.
    int& headroom = left[group - groups.begin()].headroom;
    headroom -= request.cpu_count;
    if (headroom < 0) return true;
    placed.grants[i].holding.group = request.group;
  }
  return !ledger::CheckMemoryFits(layout.machine, layout.config, now.ledger, placed).ok();
}

// How many deletions in a row have led to this pod. Pods that existed together are of one round.
absl::StatusOr<int> RoundOf(api::Reader& api, const Json& pod, const model::ObjectRef& ref,
                            bool slices_show_it) {
  const std::string controller = TextAt(ControllerOf(pod), "uid");
  const auto is_ours = [&](const Json& event) {
    return TextAt(event, "metadata", "labels", kControllerLabel) == controller;
  };
  const std::string selector = api::Escape(absl::StrFormat("%s=%s", kControllerLabel, controller));
  ASSIGN_OR_RETURN(
      const api::Listing deletions,
      api::List(api, NamespacePath(ref) + "/events?labelSelector=" + selector, is_ours));
  const model::WallTime created =
      api::TimeAt(At(pod, "metadata"), "creationTimestamp").value_or(model::WallTime());
  int round = 0;
  for (const Json& event : deletions.items) {
    const Json& labels = At(event, "metadata", "labels");
    uint32_t seconds = 0;
    int earlier = 0;
    if (!absl::SimpleAtoi(TextAt(labels, kDeletedAtLabel), &seconds) ||
        !absl::SimpleAtoi(TextAt(labels, kRoundLabel), &earlier)) {
      continue;
    }
    const Duration since = created - std::chrono::system_clock::from_time_t(seconds);
    if (since < 0s || (slices_show_it && since > kReplacementWindow)) continue;
    round = std::max(round, std::min<int>(earlier, kDelays.size()) + 1);
  }
  return round;
}

}  // namespace

void Rescheduler::OnRefusal(const ledger::Allocation& allocation) {
  const Time now = clock_.Now();
  const bool shown = ExceedsADevice(allocation, *writer_.snapshot());
  for (const model::ObjectRef& pod : allocation.claim.pods) {
    outbox_.Post(
        "rescheduling pod " + pod.uid, DelayOf(0),
        std::bind_front(&Rescheduler::Look, this, Refused{pod, allocation.claim.ref, now, shown}));
  }
}

Time Rescheduler::Look(const Refused& latest) {
  // A repeated refusal does not restart the wait.
  const absl::StatusOr<Time> again =
      Consider(waiting_.try_emplace(latest.pod.uid, latest).first->second);
  const absl::Status& error = again.status();
  if (!error.ok())
    spdlog::info("pod {} is not rescheduled: {}", latest.pod.ToString(), Message(error));
  const bool may_pass = absl::IsUnavailable(error) || absl::IsResourceExhausted(error);
  const Time next = again.value_or(may_pass ? clock_.Now() + kRetryAfterError : kNever);
  if (next == kNever) waiting_.erase(latest.pod.uid);
  return next;
}

// Deletes the pod if its time has come. Returns when to look again, which may be never.
absl::StatusOr<Time> Rescheduler::Consider(const Refused& refused) {
  if (writer_.snapshot()->ledger.contains(refused.claim.uid)) return kNever;
  // The daemon may list pods, but not get one.
  ASSIGN_OR_RETURN(
      const api::Listing found,
      api::List(
          client_,
          NamespacePath(refused.pod) +
              "/pods?fieldSelector=" + api::Escape("metadata.name=" + refused.pod.name),
          [&](const Json& pod) { return TextAt(pod, "metadata", "uid") == refused.pod.uid; }));
  if (found.items.empty()) return kNever;
  const Json& pod = found.items.front();
  if (const model::Pod read = api::ReadPod(pod); !read.pending || read.ending()) return kNever;
  RETURN_IF_ERROR(CheckReplaceable(client_, pod));

  ASSIGN_OR_RETURN(const int round, RoundOf(client_, pod, refused.pod, refused.slices_show_it));
  const Time due = refused.at + DelayOf(round + (refused.slices_show_it ? 0 : kFirstUnseenRound));
  if (clock_.Now() < due) return due;
  RETURN_IF_ERROR(Delete(pod, refused, round));
  return kNever;
}

// The UID keeps either call from hitting a successor of the same name.
absl::Status Rescheduler::Delete(const Json& pod, const Refused& refused, int round) {
  const model::ObjectRef& ref = refused.pod;
  const std::string path = NamespacePath(ref) + "/pods/" + api::Escape(ref.name);
  const std::string why = absl::StrFormat(
      "this node has no room for claim %s, so the pod is deleted for its controller to replace",
      refused.claim.name);
  // A Job's podFailurePolicy can tell by this condition that the pod did not fail. Without a time
  // it looks stale, and Kubernetes' disruption controller clears it if it sees it before the
  // deletion.
  const Json condition = {{"type", "DisruptionTarget"},
                          {"status", "True"},
                          {"lastTransitionTime", Timestamp(clock_.WallTime())},
                          {"reason", "ExclusiveCPUsUnavailable"},
                          {"message", why}};
  const Json patch = {{"metadata", {{"uid", ref.uid}}},
                      {"status", {{"conditions", Json::array({condition})}}}};
  RETURN_IF_ERROR(client_.Send({api::Method::kPatch, path + "/status", patch}).status());
  ASSIGN_OR_RETURN(
      const Json object,
      client_.Send({api::Method::kDelete, path, {{"preconditions", {{"uid", ref.uid}}}}}));
  const model::Pod deleted = api::ReadPod(object);
  const model::WallTime at = deleted.grace_ends.value_or(clock_.WallTime()) - deleted.grace;
  events_.Record({.reason = model::Reason::kDoubleBooked, .pod = ref, .cause = why},
                 {{kControllerLabel, TextAt(ControllerOf(pod), "uid")},
                  {kRoundLabel, std::to_string(round)},
                  {kDeletedAtLabel, std::to_string(std::chrono::system_clock::to_time_t(at))}});
  return absl::OkStatus();
}

}  // namespace dra_cpu::prepare
