#include "driver/claims/kill_watch.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "driver/api/collection.h"
#include "driver/base/status.h"
#include "driver/claims/pod_reader.h"

namespace dra_cpu::claims {
namespace {

// An Event names its container as in "spec.containers{app}".
void AddKill(const Json& event, state::Kills& kills) {
  const std::string field = TextAt(event, "involvedObject", "fieldPath");
  const size_t brace = field.find('{');
  const std::optional<state::WallTime> at = TimeAt(event, "lastTimestamp");
  if (brace == std::string::npos || !at) return;
  state::WallTime& latest = kills[{TextAt(event, "involvedObject", "uid"),
                                   field.substr(brace + 1, field.size() - brace - 2)}];
  latest = std::max(latest, *at);
}

absl::Status ExplainEventsError(const absl::Status& error) {
  return {error.code(),
          absl::StrFormat(
              "cannot follow the kubelet's Events, so a daemon that starts during a liveness kill "
              "stalls the node: %s%s",
              error.message(),
              absl::IsPermissionDenied(error) ? "; give its ClusterRole list and watch on events"
                                              : "")};
}

}  // namespace

KillWatch::KillWatch(api::Client& client, const Clock& clock, std::string node_name)
    : client_(client),
      clock_(clock),
      node_name_(std::move(node_name)),
      thread_(std::bind_front(&KillWatch::Run, this)) {}

state::Kills KillWatch::Kills(Duration patience, const std::stop_token& stop) {
  Time deadline;
  {
    const MutexLock lock(mutex_);
    if (!following_) {
      following_.emplace();
      since_ = clock_.Now();
      changed_.Notify();
    }
    deadline = since_ + patience;
  }
  const auto has_answered = [this] {
    const MutexLock lock(mutex_);
    return answered_;
  };
  clock_.Await(changed_, has_answered, stop, deadline);
  const MutexLock lock(mutex_);
  return kills_;
}

void KillWatch::Pause() {
  const MutexLock lock(mutex_);
  if (following_) following_->request_stop();
  following_.reset();
  answered_ = false;
  kills_.clear();
  // An outage says nothing of the next time. A missing permission does.
  if (!absl::IsPermissionDenied(status_)) status_ = absl::OkStatus();
}

absl::Status KillWatch::status() const {
  const MutexLock lock(mutex_);
  return status_;
}

void KillWatch::Run(const std::stop_token& stop) {
  std::stop_source session;
  const auto is_wanted = [&] {
    const MutexLock lock(mutex_);
    if (following_) session = *following_;
    return following_.has_value();
  };
  while (!stop.stop_requested() && clock_.Await(changed_, is_wanted, stop)) {
    const std::stop_callback end_session(stop, [&] { session.request_stop(); });
    Follow(session.get_token());
  }
}

void KillWatch::Follow(const std::stop_token& paused) {
  const auto report = [&](const absl::Status& status, const std::vector<Json>& events) {
    const MutexLock lock(mutex_);
    if (paused.stop_requested()) return;
    for (const Json& event : events) AddKill(event, kills_);
    if (std::exchange(status_, status) != status && !status.ok())
      spdlog::warn("{}", Message(status));
    answered_ = true;
    changed_.Notify();
  };
  api::Follow(
      client_, "/api/v1/events?fieldSelector=" + api::Escape("reason=Killing"),
      {.on_list = [&](const std::vector<Json>& events) { report(absl::OkStatus(), events); },
       .on_event =
           [&](std::string_view, const Json& event) {
             report(absl::OkStatus(), std::vector<Json>(1, event));
           },
       .on_error = [&](const absl::Status& error) { report(ExplainEventsError(error), {}); },
       .keep =
           [&](const Json& event) {
             return TextAt(event, "reason") == "Killing" &&
                    TextAt(event, "source", "host") == node_name_;
           }},
      clock_, paused);
}

}  // namespace dra_cpu::claims
