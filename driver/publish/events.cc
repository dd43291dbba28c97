#include "driver/publish/events.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/ledger/findings.h"

namespace dra_cpu::publish {
namespace {

constexpr std::chrono::hours kEventLifetime(1);  // The API server's default.
constexpr std::chrono::minutes kRenewAfter(10);
constexpr size_t kMaxSeries = 512;  // Bounds the memory, however fast pods come and go.

// The same for findings that repeat each other.
std::string KeyOf(const model::Finding& finding) {
  return absl::StrFormat("Event %s of pod %s (%s): %s", NameOf(finding.reason),
                         finding.pod.ToString(), finding.pod.uid, finding.cause);
}

}  // namespace

void Events::Record(const model::Finding& finding, const Labels& labels) {
  if (finding.pod.uid.empty()) return;
  spdlog::log(
      finding.severity == model::Severity::kNormal ? spdlog::level::info : spdlog::level::warn,
      "pod {}: {}", finding.pod.ToString(), finding.Message());
  outbox_.Write(KeyOf(finding), [this, finding, labels] { return Write(finding, labels); });
}

void Events::Show(const status::NodeStatus& status) {
  const Time now = clock_.Now();
  const std::map<std::string, Time> before = std::exchange(shown_at_, {});
  for (const model::Finding& finding : status.findings) {
    const std::string key = KeyOf(finding);
    const auto known = before.find(key);
    const bool is_due = known == before.end() || now >= known->second + kRenewAfter;
    shown_at_[key] = is_due ? now : known->second;
    if (is_due) Record(finding);
  }
}

absl::Status Events::Write(const model::Finding& finding, const Labels& labels) {
  const model::WallTime now = clock_.WallTime();
  std::erase_if(recent_, [&](const auto& old) { return old.second.last + kEventLifetime < now; });
  const auto known = recent_.find(KeyOf(finding));
  Series series = known == recent_.end() ? Series{.first = now} : known->second;
  series.last = now;
  ++series.count;

  const std::string path = "/api/v1/namespaces/" + api::Escape(finding.pod.name_space) + "/events";
  absl::StatusOr<Json> written = absl::NotFoundError("it is the first");
  if (!series.name.empty()) {
    written = client_.Send({api::Method::kPut, path + "/" + api::Escape(series.name),
                            ObjectOf(finding, labels, series)});
  }
  if (absl::IsNotFound(written.status())) {
    series.name.clear();
    written = client_.Send({api::Method::kPost, path, ObjectOf(finding, labels, series)});
  }
  RETURN_IF_ERROR(written.status());

  series.name = TextAt(*written, "metadata", "name");
  recent_[KeyOf(finding)] = series;
  if (recent_.size() > kMaxSeries) {
    recent_.erase(
        std::ranges::min_element(recent_, {}, [](const auto& old) { return old.second.last; }));
  }
  return absl::OkStatus();
}

Json Events::ObjectOf(const model::Finding& finding, const Labels& labels,
                      const Series& series) const {
  Json metadata =
      series.name.empty() ? Json{{"generateName", "dra-cpu-"}} : Json{{"name", series.name}};
  metadata["annotations"] = {{model::kCauseAnnotation, finding.cause},
                             {model::kFixAnnotation, finding.fix}};
  if (!labels.empty()) metadata["labels"] = labels;
  return {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata", std::move(metadata)},
          {"involvedObject",
           {{"apiVersion", "v1"},
            {"kind", "Pod"},
            {"namespace", finding.pod.name_space},
            {"name", finding.pod.name},
            {"uid", finding.pod.uid}}},
          {"type", finding.severity == model::Severity::kNormal ? "Normal" : "Warning"},
          {"reason", NameOf(finding.reason)},
          {"message", finding.Message()},
          {"source", {{"component", kDriverName}, {"host", node_name_}}},
          {"firstTimestamp", Timestamp(series.first)},
          {"lastTimestamp", Timestamp(series.last)},
          {"count", series.count}};
}

model::Findings NewsOf(const ledger::Change& change, const model::Pods& pods) {
  const ledger::Layout& layout = *change.after->layout;
  model::Findings news;
  const auto tell = [&](const model::Claim& claim, const std::optional<model::Finding>& finding) {
    if (finding) AddForEachUser(*finding, claim, pods, news);
  };
  for (const model::Claim* claim : change.NewGrants()) {
    tell(*claim, FindPoolCost(*change.after, *claim));
    tell(*claim, FindMisalignment(layout, *claim));
  }
  for (const auto& [claim, from] : change.moved) {
    if (claim->tentative) continue;
    tell(*claim, model::Finding{.reason = model::Reason::kMoved,
                                .severity = model::Severity::kNormal,
                                .cause = absl::StrFormat("claim %s moved from CPUs %s to %s %s",
                                                         claim->ref.ToString(), from.ToString(),
                                                         claim->cpus().ToString(), change.cause)});
    tell(*claim, FindMisalignment(layout, *claim));
    tell(*claim, FindUnevenSpread(layout, *claim));
  }
  return news;
}

}  // namespace dra_cpu::publish
