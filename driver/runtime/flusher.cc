#include "driver/runtime/flusher.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "driver/base/status.h"
#include "driver/runtime/version.h"

namespace dra_cpu::runtime {
namespace {

using Urgency = ContainerTable::Urgency;

// Time for an event to come by, and for further changes to join.
constexpr std::chrono::milliseconds kFlushDelay(100);
constexpr std::chrono::seconds kHoldBackDelay(10);  // From Prepare to the container, as a rule.
constexpr std::chrono::seconds kRetryDelay(30);
constexpr std::chrono::milliseconds kPauseBetweenFlushes(200);
constexpr std::chrono::milliseconds kLongestFlushPause(5000);

// A runtime that finds the socket closed may discard a reply that it has not yet looked at.
constexpr std::chrono::milliseconds kLinger(1000);

}  // namespace

Flusher::Flusher(Session& main, ContainerTable& table, std::filesystem::path socket, Role role)
    : main_(main),
      table_(table),
      socket_(std::move(socket)),
      role_(std::move(role)),
      registration_can_stall_(
          RegistrationCanStall(main.runtime().runtime_name(), main.runtime().runtime_version())),
      may_call_(TakesUnsolicitedUpdates(main.runtime().nri_version())),
      backoff_(2 * kPauseBetweenFlushes, kLongestFlushPause) {}

Flusher::~Flusher() { table_.FinishCall(/*succeeded=*/false); }

absl::Status Flusher::Step() {
  ServeSessions();
  if (calling_ || opening_) return absl::OkStatus();  // `due_` was reset when that flush began.
  const Urgency urgency = failed_ ? Urgency::kPressing : table_.urgency();
  if (urgency == Urgency::kNone) {
    due_.reset();
    return absl::OkStatus();
  }
  const Clock::time_point now = Clock::now();
  if (std::exchange(urgency_, urgency) != urgency || !due_) {
    due_ = std::max(now + DelayFor(urgency), not_before_);
  }
  if (now < *due_) return absl::OkStatus();
  due_.reset();
  return Start();
}

Clock::duration Flusher::DelayFor(Urgency urgency) const {
  if (urgency == Urgency::kRetry) return kRetryDelay;
  if (urgency == Urgency::kRoutine && registration_can_stall_ && !may_call_) return kHoldBackDelay;
  return kFlushDelay;
}

std::optional<Clock::time_point> Flusher::next_step() const {
  if (!spent_) return due_;
  return std::min(close_spent_at_, due_.value_or(close_spent_at_));
}

void Flusher::ServeSessions() {
  if (spent_ && (!spent_->Serve().ok() || Clock::now() >= close_spent_at_)) spent_.reset();
  if (!opening_) return;
  const absl::Status status = opening_->Serve();
  if (status.ok() && !opening_->synchronized()) return;
  // Handshakes take turns, so the runtime has finished with the previous session.
  if (status.ok()) spent_ = std::move(opening_);
  opening_.reset();
  close_spent_at_ = Clock::now() + kLinger;
  Finish(status);
}

absl::Status Flusher::Start() {
  if (may_call_) {
    calling_ = true;
    return main_.SendUpdates(table_.BeginCall(), [this](const absl::Status& outcome) {
      table_.FinishCall(outcome.ok());
      calling_ = false;
      may_call_ = outcome.ok();
      Finish(outcome);
    });
  }
  absl::StatusOr<std::unique_ptr<Session>> session = Session::Open(socket_, role_);
  if (session.ok()) {
    opening_ = *std::move(session);
  } else {
    Finish(session.status());
    due_ = not_before_;
  }
  return absl::OkStatus();
}

void Flusher::Finish(const absl::Status& outcome) {
  if (outcome.ok()) {
    backoff_.Reset();
  } else if (!failed_) {
    spdlog::warn("cannot flush cpuset updates through {}, and will try again: {}", socket_.native(),
                 Message(outcome));
  }
  failed_ = !outcome.ok();
  not_before_ = Clock::now() + (failed_ ? backoff_.Next() : kPauseBetweenFlushes);
}

}  // namespace dra_cpu::runtime
