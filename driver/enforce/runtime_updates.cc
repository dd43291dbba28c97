#include "driver/enforce/runtime_updates.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "driver/base/status.h"
#include "driver/base/worker.h"

namespace dra_cpu::enforce {
namespace {

constexpr std::chrono::seconds kHungAfter(3);
constexpr std::chrono::milliseconds kRestBetweenCalls(100);

}  // namespace

RuntimeUpdates::RuntimeUpdates(cri::Client& client, plan::Inputs& inputs, const Clock& clock,
                               std::function<void()> on_attempt)
    : client_(client),
      inputs_(inputs),
      clock_(clock),
      on_attempt_(std::move(on_attempt)),
      thread_(StartThread("cri-update", std::bind_front(&RuntimeUpdates::Run, this))) {}

void RuntimeUpdates::SetNeeds(const std::map<std::string, Need>& needs) {
  const Time now = clock_.Now();
  const MutexLock lock(mutex_);
  std::erase_if(jobs_, [&](const auto& job) { return !needs.contains(job.first); });
  std::erase_if(unanswered_since_, [&](const auto& call) {
    return inputs_.PhaseOf(call.first) != plan::Phase::kRunning;
  });
  for (const auto& [id, need] : needs) {
    Job& job = jobs_[id];
    if (job.need.resources != need.resources) {
      job.last_attempt.reset();
      job.backoff.Reset();
    }
    job.need = need;
    if (!job.last_attempt) job.due = std::min(job.due, now + need.delay);
  }
  if (jobs_.empty()) return;
  needs_changed_ = true;
  needs_set_.Notify();
}

std::optional<absl::Status> RuntimeUpdates::LastAttempt(const std::string& id) const {
  const MutexLock lock(mutex_);
  const auto job = jobs_.find(id);
  return job == jobs_.end() ? std::nullopt : job->second.last_attempt;
}

std::optional<plan::Update> RuntimeUpdates::in_flight() const {
  const MutexLock lock(mutex_);
  return in_flight_;
}

std::string RuntimeUpdates::Hang() const {
  const Time now = clock_.Now();
  const MutexLock lock(mutex_);
  for (const auto& [id, since] : unanswered_since_) {
    const std::optional<plan::ContainerPlan> plan = inputs_.PlanOf(id);
    if (!plan || now < since + kHungAfter) continue;
    return absl::StrFormat(
        "the runtime does not answer an update of container %s; if that one is stopping, CRI-O may "
        "hold up the node's other containers until it ends; otherwise see the runtime's log",
        plan->container.ToString());
  }
  return "";
}

void RuntimeUpdates::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    Time next_due = kNever;
    const std::optional<plan::Update> update = Begin(next_due);
    if (!update) {
      clock_.Await(needs_set_, [this] { return needs_changed_.exchange(false); }, stop, next_due);
      continue;
    }
    const absl::Status outcome = client_.Update(*update, stop);
    if (outcome.ok()) {
      inputs_.RecordStored(*update);
    } else if (absl::IsDeadlineExceeded(outcome)) {
      spdlog::warn("{}", Hang());
    } else {
      spdlog::debug("cannot update container {}: {}", update->container_id, Message(outcome));
    }
    Finish(*update, outcome);
    on_attempt_();
  }
}

// Takes the most pressing job that is due, or else says when the next one is.
std::optional<plan::Update> RuntimeUpdates::Begin(Time& next_due) {
  const Time now = clock_.Now();
  const MutexLock lock(mutex_);
  const auto rank = [](const Job& job) { return std::pair(job.need.can_wait(), job.due); };
  auto best = jobs_.end();
  for (auto job = jobs_.begin(); job != jobs_.end(); ++job) {
    const Time due =
        job->second.need.can_wait() ? std::max(job->second.due, rested_at_) : job->second.due;
    next_due = std::min(next_due, due);
    if (due <= now && (best == jobs_.end() || rank(job->second) < rank(best->second))) best = job;
  }
  if (best == jobs_.end()) return std::nullopt;

  // A Prepare may have changed the plan since the need was set.
  const std::optional<plan::ContainerPlan> plan = inputs_.PlanOf(best->first);
  if (plan && plan->takes_updates()) {
    unanswered_since_.try_emplace(best->first, now);
    return in_flight_ = plan::Update{best->first, plan->wanted.resources};
  }
  jobs_.erase(best);
  return std::nullopt;
}

void RuntimeUpdates::Finish(const plan::Update& update, const absl::Status& outcome) {
  const Time now = clock_.Now();
  const MutexLock lock(mutex_);
  in_flight_.reset();
  if (!absl::IsDeadlineExceeded(outcome)) unanswered_since_.erase(update.container_id);
  rested_at_ = now + kRestBetweenCalls;
  const auto job = jobs_.find(update.container_id);
  if (job == jobs_.end()) return;
  job->second.due = now + job->second.backoff.Next();
  if (job->second.need.resources == update.resources) job->second.last_attempt = outcome;
}

}  // namespace dra_cpu::enforce
