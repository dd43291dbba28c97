#include "driver/claims/pod_event.h"

#include <algorithm>
#include <utility>

#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::claims {
namespace {

constexpr std::chrono::hours kEventLifetime(1);  // The API server's default.
constexpr size_t kMaxSeries = 512;  // Bounds the memory, however fast pods come and go.

bool Repeats(const PodEvent& event, const PodEvent& earlier) {
  return event.pod.uid == earlier.pod.uid && event.reason == earlier.reason &&
         event.message == earlier.message;
}

}  // namespace

void EventRecorder::Record(PodEvent event) {
  const auto now = clock_.WallTime();
  const MutexLock lock(mutex_);
  std::erase_if(recent_, [&](const auto& old) { return old.second.last + kEventLifetime < now; });
  auto entry = std::ranges::find_if(
      recent_, [&](const auto& old) { return Repeats(event, old.second.event); });
  if (entry == recent_.end()) {
    if (recent_.size() == kMaxSeries) {
      recent_.erase(
          std::ranges::min_element(recent_, {}, [](const auto& old) { return old.second.last; }));
    }
    entry = recent_.emplace(++series_count_, Series{.event = std::move(event), .first = now}).first;
  }
  const uint64_t number = entry->first;
  Series& series = entry->second;
  ++series.count;
  series.last = now;
  outbox_.Post(absl::StrFormat("event %08d (%s) for pod %s", number, series.event.reason,
                               series.event.pod.ToString()),
               [this, number] { return Write(number); });
}

absl::Status EventRecorder::Write(uint64_t number) {
  Series series;
  {
    const MutexLock lock(mutex_);
    if (!recent_.contains(number)) return absl::OkStatus();
    series = recent_[number];
  }
  const std::string path =
      "/api/v1/namespaces/" + api::Escape(series.event.pod.name_space) + "/events";
  if (!series.name.empty()) {
    absl::Status updated =
        client_.Send({api::Method::kPut, path + "/" + api::Escape(series.name), ObjectOf(series)})
            .status();
    // A role that predates counting may only create.
    if (!absl::IsPermissionDenied(updated) && !absl::IsNotFound(updated)) return updated;
    series.name.clear();
  }
  ASSIGN_OR_RETURN(const Json created, client_.Send({api::Method::kPost, path, ObjectOf(series)}));
  const MutexLock lock(mutex_);
  if (recent_.contains(number)) recent_[number].name = TextAt(created, "metadata", "name");
  return absl::OkStatus();
}

Json EventRecorder::ObjectOf(const Series& series) const {
  const PodEvent& event = series.event;
  Json metadata =
      series.name.empty() ? Json{{"generateName", "dra-cpu-"}} : Json{{"name", series.name}};
  if (!event.labels.empty()) metadata["labels"] = event.labels;
  return {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata", std::move(metadata)},
          {"involvedObject",
           {{"apiVersion", "v1"},
            {"kind", "Pod"},
            {"namespace", event.pod.name_space},
            {"name", event.pod.name},
            {"uid", event.pod.uid}}},
          {"type", event.severity == Severity::kNormal ? "Normal" : "Warning"},
          {"reason", event.reason},
          {"message", event.message},
          {"source", {{"component", kDriverName}, {"host", node_name_}}},
          {"firstTimestamp", Timestamp(series.first)},
          {"lastTimestamp", Timestamp(series.last)},
          {"count", series.count}};
}

}  // namespace dra_cpu::claims
