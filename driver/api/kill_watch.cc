#include "driver/api/kill_watch.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "driver/api/collection.h"
#include "driver/api/pod_reader.h"
#include "driver/base/status.h"
#include "driver/base/worker.h"

namespace dra_cpu::api {
namespace {

// An Event names its container as in "spec.containers{app}".
void AddKill(const Json& event, model::Kills& kills) {
  const std::string field = TextAt(event, "involvedObject", "fieldPath");
  const size_t brace = field.find('{');
  const std::optional<model::WallTime> at = TimeAt(event, "lastTimestamp");
  if (brace == std::string::npos || !at) return;
  model::WallTime& latest = kills[{TextAt(event, "involvedObject", "uid"),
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

model::Kills KillWatch::Kills(Duration patience, const std::stop_token& stop) {
  if (!thread_.joinable() || thread_.get_stop_token().stop_requested()) {
    thread_ = {};
    kills_.Set(std::nullopt);
    since_ = clock_.Now();
    thread_ = StartThread("watch-kills", std::bind_front(&KillWatch::Run, this));
  }
  kills_.Await(
      clock_, [](const auto& kills) { return kills.has_value(); }, since_ + patience, stop);
  return kills_.Get().value_or(model::Kills());
}

void KillWatch::Run(const std::stop_token& paused) {
  model::Kills kills;
  absl::Status last;
  const auto report = [&](const absl::Status& status, const std::vector<Json>& events) {
    for (const Json& event : events) AddKill(event, kills);
    last = status;
    if (board_.Set(model::Part::kKillWatch, {status})) spdlog::warn("{}", Message(status));
    kills_.Set(kills);
  };
  Follow(client_, "/api/v1/events?fieldSelector=" + Escape("reason=Killing"),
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
  // An outage says nothing of the next time. A missing permission does.
  if (!absl::IsPermissionDenied(last)) board_.Set(model::Part::kKillWatch, {});
}

}  // namespace dra_cpu::api
