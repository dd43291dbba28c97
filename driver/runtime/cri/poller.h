#pragma once

#include <functional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "driver/base/clock.h"
#include "driver/model/board.h"
#include "driver/plan/inputs.h"
#include "driver/runtime/cri/client.h"

namespace dra_cpu::cri {

// Lists the containers for the plan while NRI does not. While NRI does, it checks now and then
// that the events have missed none.
class Poller {
 public:
  Poller(Client& client, plan::Inputs& inputs, model::Board& board, const Clock& clock)
      : client_(client), inputs_(inputs), board_(board), clock_(clock) {}

  // `on_missed_events` is called when a container runs that NRI has never mentioned.
  void Start(std::function<void()> on_missed_events);
  void Stop() { thread_ = {}; }

  // Call it when the source of the inputs has changed.
  void Wake() { source_changed_.Notify(); }

 private:
  using Source = plan::Inputs::Source;

  void Run(const std::stop_token& stop);
  void Follow(Source source, std::vector<plan::Container> listed, const std::stop_token& stop);
  void CheckEvents(Source source, const std::vector<plan::Container>& listed);

  Client& client_;
  plan::Inputs& inputs_;
  model::Board& board_;
  const Clock& clock_;
  std::function<void()> on_missed_events_;
  std::set<std::string> unmentioned_;  // At the last check.
  Signal source_changed_;
  std::jthread thread_;
};

}  // namespace dra_cpu::cri
