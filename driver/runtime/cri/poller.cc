#include "driver/runtime/cri/poller.h"

#include <utility>
#include "driver/base/worker.h"

namespace dra_cpu::cri {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPollInterval = 100ms;  // About how long a new container goes unpinned.
constexpr Duration kRetryInterval = 1s;
constexpr Duration kCheckInterval = 10s;

}  // namespace

void Poller::Start(std::function<void()> on_missed_events) {
  on_missed_events_ = std::move(on_missed_events);
  thread_ = StartThread("cri-poll", std::bind_front(&Poller::Run, this));
}

void Poller::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Source source = inputs_.source();
    absl::StatusOr<std::vector<plan::Container>> listed = client_.List(stop);
    board_.Set(model::Part::kCri, {client_.reachable()});
    Duration pause = kRetryInterval;
    if (source.events) {
      if (listed.ok()) CheckEvents(source, *listed);
      if (unmentioned_.empty() || !listed.ok()) pause = kCheckInterval;
    } else if (listed.ok()) {
      Follow(source, *std::move(listed), stop);
      pause = kPollInterval;
    } else {
      inputs_.FailPoll(source);
    }
    const auto source_changed = [&] { return inputs_.source() != source; };
    if (clock_.Await(source_changed_, source_changed, stop, clock_.Now() + pause)) {
      unmentioned_.clear();
    }
  }
}

void Poller::Follow(Source source, std::vector<plan::Container> listed,
                    const std::stop_token& stop) {
  std::set<std::string> ids;
  bool complete = true;
  for (plan::Container& container : listed) {
    if (inputs_.source() != source) return;
    ids.insert(container.id);
    if (const std::optional<plan::Phase> known = inputs_.PhaseOf(container.id)) {
      if (*known < container.phase) inputs_.AddPolled(source, std::move(container));
    } else if (auto inspected = client_.Inspect(std::move(container), stop); inspected.ok()) {
      inputs_.AddPolled(source, *std::move(inspected));
    } else {
      complete &= absl::IsNotFound(inspected.status());
    }
  }
  if (complete) {
    inputs_.FinishPoll(source, ids);
  } else {
    inputs_.FailPoll(source);
  }
}

// A list is out of date as it arrives, so only a container that two of them show counts.
void Poller::CheckEvents(Source source, const std::vector<plan::Container>& listed) {
  const std::set<std::string> before = std::exchange(unmentioned_, {});
  for (const plan::Container& container : listed) {
    if (container.phase != plan::Phase::kRunning || inputs_.PhaseOf(container.id)) continue;
    if (before.contains(container.id) && inputs_.source() == source) return on_missed_events_();
    unmentioned_.insert(container.id);
  }
}

}  // namespace dra_cpu::cri
