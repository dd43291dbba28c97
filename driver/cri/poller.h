#pragma once

#include <functional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "driver/base/clock.h"
#include "driver/cri/client.h"
#include "driver/pinning/tracker.h"

namespace dra_cpu::cri {

// Tells the tracker of the containers while NRI does not. While NRI does, it checks now and then
// that the events have missed none.
class Poller {
 public:
  Poller(Client& client, pinning::Tracker& tracker, const Clock& clock)
      : client_(client), tracker_(tracker), clock_(clock) {}

  // `on_missed_events` is called when a container runs that NRI has never mentioned.
  void Start(std::function<void()> on_missed_events);
  void Stop() { thread_ = {}; }

  // Call it when the tracker's source has changed.
  void Wake() { source_changed_.Notify(); }

 private:
  using Source = pinning::Tracker::Source;

  void Run(const std::stop_token& stop);
  void Follow(Source source, std::vector<pinning::Container> listed, const std::stop_token& stop);
  void CheckEvents(Source source, const std::vector<pinning::Container>& listed);

  Client& client_;
  pinning::Tracker& tracker_;
  const Clock& clock_;
  std::function<void()> on_missed_events_;
  std::set<std::string> unmentioned_;  // At the last check.
  Signal source_changed_;
  std::jthread thread_;
};

}  // namespace dra_cpu::cri
