#include "driver/claims/pod_watch.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "driver/api/collection.h"
#include "driver/base/status.h"
#include "driver/claims/pod_reader.h"

namespace dra_cpu::claims {
namespace {

constexpr std::chrono::seconds kFirstAnswerWait(3);

absl::Status ExplainPodsError(const absl::Status& error) {
  return {
      error.code(),
      absl::StrFormat(
          "cannot follow this node's pods, so CPU requests are guessed from CPU shares, and a "
          "daemon that starts during a graceful stop stalls the node: %s%s",
          error.message(),
          absl::IsPermissionDenied(error) ? "; give its ClusterRole list and watch on pods" : "")};
}

}  // namespace

std::string PodsOfNodePath(const std::string& node_name) {
  return kPodsPath + ("?fieldSelector=" + api::Escape("spec.nodeName=" + node_name));
}

PodWatch::PodWatch(api::Client& client, const Clock& clock, const std::string& node_name)
    : clock_(clock),
      first_answer_due_(clock.Now() + kFirstAnswerWait),
      pods_(std::make_shared<const state::Pods>()),
      thread_(std::bind_front(&PodWatch::Run, this, std::ref(client), PodsOfNodePath(node_name))) {}

void PodWatch::SetListener(Listener listener) {
  const MutexLock lock(mutex_);
  listener_ = std::move(listener);
  if (listener_) listener_(pods_);
}

std::shared_ptr<const state::Pods> PodWatch::Await(const std::stop_token& stop) {
  const auto has_answered = [this] {
    const MutexLock lock(mutex_);
    return status_.has_value();
  };
  clock_.Await(answered_, has_answered, stop, first_answer_due_);
  return known();
}

std::shared_ptr<const state::Pods> PodWatch::known() const {
  const MutexLock lock(mutex_);
  return pods_;
}

absl::Status PodWatch::status() const {
  const MutexLock lock(mutex_);
  return status_.value_or(ExplainPodsError(absl::UnavailableError("there is no answer yet")));
}

void PodWatch::Run(api::Client& client, const std::string& path, const std::stop_token& stop) {
  state::Pods pods;
  // After a busy server's refusal the watch goes on with no new list.
  const auto on_progress = [this] { SetStatus(absl::OkStatus()); };
  const auto on_list = [&](const std::vector<Json>& objects) {
    pods.clear();
    for (const Json& object : objects) {
      const auto pod = std::make_shared<const state::Pod>(ReadPod(object));
      pods[pod->ref.uid] = pod;
    }
    Publish(pods);
    on_progress();
  };
  const auto on_event = [&](std::string_view type, const Json& object) {
    on_progress();
    const auto pod = std::make_shared<const state::Pod>(ReadPod(object));
    std::shared_ptr<const state::Pod>& known = pods[pod->ref.uid];
    if (type == "DELETED") {
      pods.erase(pod->ref.uid);
    } else if (known && *known == *pod) {
      return;  // Most changes are to parts that the driver does not keep.
    } else {
      known = pod;
    }
    Publish(pods);
  };
  const auto on_error = [this](const absl::Status& error) { SetStatus(ExplainPodsError(error)); };
  api::Follow(client, path, {on_list, on_event, on_error, on_progress, on_progress}, clock_, stop);
}

void PodWatch::Publish(const state::Pods& pods) {
  const MutexLock lock(mutex_);
  pods_ = std::make_shared<const state::Pods>(pods);
  if (listener_) listener_(pods_);
}

void PodWatch::SetStatus(const absl::Status& status) {
  const MutexLock lock(mutex_);
  if (std::exchange(status_, status) != status && !status.ok()) spdlog::warn("{}", Message(status));
  answered_.Notify();
}

}  // namespace dra_cpu::claims
