#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "driver/base/backoff.h"
#include "driver/runtime/container_table.h"
#include "driver/runtime/session.h"

namespace dra_cpu::runtime {

// Delivers the updates that no event has come to carry, for as long as one main session lasts.
//
// From NRI 0.12.1 it calls UpdateContainers. An older runtime can deadlock on that call, so there
// it registers a second time and puts the updates in the Synchronize reply. The runtime runs a
// Synchronize and an event one after the other, and one thread serves both sessions, so the table
// sees them in the runtime's order. Where registering can stall the runtime, updates that no holder
// is waiting for are held back long enough that an event usually carries them.
class Flusher {
 public:
  Flusher(Session& main, ContainerTable& table, std::filesystem::path socket, Role role);
  ~Flusher();
  Flusher(const Flusher&) = delete;
  Flusher& operator=(const Flusher&) = delete;

  // Serves its own sessions, and starts a flush if one is due. An error ends the main session.
  absl::Status Step();

  // What to wait for before the next Step().
  std::vector<const Session*> sessions() const { return {opening_.get(), spent_.get()}; }
  std::optional<Clock::time_point> next_step() const;

 private:
  void ServeSessions();
  Clock::duration DelayFor(ContainerTable::Urgency urgency) const;
  absl::Status Start();
  void Finish(const absl::Status& outcome);

  Session& main_;
  ContainerTable& table_;
  const std::filesystem::path socket_;
  const Role role_;

  const bool registration_can_stall_;
  bool may_call_;
  bool calling_ = false;
  bool failed_ = false;  // The last flush did, so the table may be wrong about what is applied.
  std::unique_ptr<Session> opening_;
  std::unique_ptr<Session> spent_;
  Clock::time_point close_spent_at_;
  Clock::time_point not_before_;
  std::optional<Clock::time_point> due_;
  ContainerTable::Urgency urgency_{};  // That `due_` was set for.
  Backoff backoff_;
};

}  // namespace dra_cpu::runtime
