#include "driver/api/pod_watch.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "driver/api/collection.h"
#include "driver/api/pod_reader.h"
#include "driver/base/status.h"
#include "driver/base/worker.h"

namespace dra_cpu::api {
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
  return "/api/v1/pods?fieldSelector=" + Escape("spec.nodeName=" + node_name);
}

PodWatch::PodWatch(Client& client, model::Board& board, const Clock& clock,
                   const std::string& node_name)
    : board_(board),
      clock_(clock),
      first_answer_due_(clock.Now() + kFirstAnswerWait),
      pods_(std::make_shared<const model::Pods>()) {
  board_.Set(model::Part::kPodWatch,
             {ExplainPodsError(absl::UnavailableError("there is no answer yet"))});
  thread_ = StartThread("watch-pods", std::bind_front(&PodWatch::Run, this, std::ref(client),
                                                      PodsOfNodePath(node_name)));
}

void PodWatch::SetListener(Listener listener) {
  const MutexLock lock(mutex_);
  listener_ = std::move(listener);
  if (listener_) listener_(pods_);
}

std::shared_ptr<const model::Pods> PodWatch::Await(const std::stop_token& stop) {
  follows_.Await(
      clock_, [](std::optional<bool> now) { return now.has_value(); }, first_answer_due_, stop);
  return known();
}

std::shared_ptr<const model::Pods> PodWatch::known() const {
  const MutexLock lock(mutex_);
  return pods_;
}

void PodWatch::Run(Client& client, const std::string& path, const std::stop_token& stop) {
  model::Pods pods;
  // After a busy server's refusal the watch goes on with no new list.
  const auto on_progress = [this] { SetStatus(absl::OkStatus()); };
  model::Pods listed;
  const auto on_page = [&](const Json& objects, bool first) {
    if (first) listed.clear();
    for (const Json& object : objects) {
      const auto pod = std::make_shared<const model::Pod>(ReadPod(object));
      listed[pod->ref.uid] = pod;
    }
  };
  const auto on_list = [&](const std::vector<Json>& /*none*/) {
    pods = std::exchange(listed, {});
    Publish(pods);
    on_progress();
  };
  const auto on_event = [&](std::string_view type, const Json& object) {
    on_progress();
    const auto pod = std::make_shared<const model::Pod>(ReadPod(object));
    std::shared_ptr<const model::Pod>& known = pods[pod->ref.uid];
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
  Follow(client, path, {on_list, on_event, on_error, on_progress, on_progress, nullptr, on_page},
         clock_, stop);
}

void PodWatch::Publish(const model::Pods& pods) {
  const MutexLock lock(mutex_);
  pods_ = std::make_shared<const model::Pods>(pods);
  if (listener_) listener_(pods_);
}

void PodWatch::SetStatus(const absl::Status& status) {
  if (board_.Set(model::Part::kPodWatch, {status})) spdlog::warn("{}", Message(status));
  follows_.Set(status.ok());
}

}  // namespace dra_cpu::api
