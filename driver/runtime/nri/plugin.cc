#include "driver/runtime/nri/plugin.h"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <utility>

#include "driver/base/backoff.h"
#include "driver/base/status.h"
#include "driver/base/worker.h"

namespace dra_cpu::nri {
namespace {

using namespace std::chrono_literals;

absl::Status Unsynchronized() {
  return absl::UnavailableError(
      "the runtime has not listed its containers through NRI yet; it does once those that are "
      "stopping have ended");
}

}  // namespace

Plugin::Plugin(Options options, model::Board& board, const Clock& clock, Watchdog& watchdog)
    : options_(std::move(options)),
      board_(board),
      clock_(clock),
      watchdog_(watchdog),
      wake_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  board_.Set(model::Part::kNri,
             {ExplainSessionError(options_.socket, absl::UnavailableError("not tried yet"))});
  thread_ = StartThread("nri", std::bind_front(&Plugin::Run, this));
}

void Plugin::Reconnect() {
  abandoned_ = true;
  eventfd_write(wake_.get(), 1);
}

void Plugin::Run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { eventfd_write(wake_.get(), 1); });
  Backoff backoff(20ms, 1s);
  do {
    absl::Status error = options_.may_register(stop);
    if (error.ok()) error = ExplainSessionError(options_.socket, ServeOneSession(backoff, stop));
    if (stop.stop_requested()) return;
    options_.on_disconnect();
    if (board_.Set(model::Part::kNri, {error})) spdlog::warn("{}", Message(error));
  } while (clock_.Sleep(backoff.Next(), stop));
}

absl::Status Plugin::ServeOneSession(Backoff& backoff, const std::stop_token& stop) {
  abandoned_ = false;
  ASSIGN_OR_RETURN(const auto session, Session::Open(options_.socket, options_.role, clock_));
  board_.Set(model::Part::kNri, {Unsynchronized()});
  while (!stop.stop_requested() && !abandoned_) {
    session->Wait(wake_.get());
    eventfd_t ignored = 0;
    eventfd_read(wake_.get(), &ignored);
    const bool was_synchronized = session->synchronized();
    const Watchdog::Scope watched(watchdog_, "answering the runtime", Watchdog::Fails::kLiveness);
    RETURN_IF_ERROR(session->Serve());
    if (was_synchronized || !session->synchronized()) continue;
    const std::string name =
        session->runtime().runtime_name() + " " + session->runtime().runtime_version();
    options_.on_connect();
    backoff.Reset();
    board_.Set(model::Part::kNri, {.peer = name});
    spdlog::info("connected to {} through NRI", name);
  }
  return absl::UnavailableError("the runtime started a container without telling the plugin");
}

}  // namespace dra_cpu::nri
