#include "driver/nri/plugin.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <utility>

#include "driver/base/backoff.h"
#include "driver/base/status.h"

namespace dra_cpu::nri {
namespace {

using namespace std::chrono_literals;

absl::Status Unsynchronized() {
  return absl::UnavailableError(
      "the runtime has not listed its containers through NRI yet; it does once those that are "
      "stopping have ended");
}

}  // namespace

Plugin::Plugin(Options options, const Clock& clock, Watchdog& watchdog)
    : options_(std::move(options)),
      clock_(clock),
      watchdog_(watchdog),
      wake_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)),
      status_(ExplainSessionError(options_.socket, absl::UnavailableError("not tried yet"))),
      thread_(std::bind_front(&Plugin::Run, this)) {}

absl::Status Plugin::status() const {
  const MutexLock lock(mutex_);
  return status_;
}

absl::Status Plugin::AwaitConnection(Time deadline) {
  clock_.Await(status_changed_, [this] { return status().ok(); }, {}, deadline);
  return status();
}

std::string Plugin::runtime() const {
  const MutexLock lock(mutex_);
  return runtime_;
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
    if (error.ok()) error = ExplainSessionError(options_.socket, ServeOneSession(stop));
    if (stop.stop_requested()) return;
    options_.on_disconnect();
    if (status().ok()) backoff.Reset();
    if (error != status()) spdlog::warn("{}", Message(error));
    SetStatus(error);
  } while (clock_.Sleep(backoff.Next(), stop));
}

absl::Status Plugin::ServeOneSession(const std::stop_token& stop) {
  abandoned_ = false;
  ASSIGN_OR_RETURN(const auto session, Session::Open(options_.socket, options_.role, clock_));
  SetStatus(Unsynchronized());
  while (!stop.stop_requested() && !abandoned_) {
    session->Wait(wake_.get());
    eventfd_t ignored = 0;
    eventfd_read(wake_.get(), &ignored);
    const bool was_synchronized = session->synchronized();
    const Watchdog::Scope watched(watchdog_, "answering the runtime");
    RETURN_IF_ERROR(session->Serve());
    if (session->synchronized() && !was_synchronized) SetConnected(session->runtime());
  }
  return absl::UnavailableError("the runtime started a container without telling the plugin");
}

void Plugin::SetConnected(const ConfigureRequest& runtime) {
  const std::string name = runtime.runtime_name() + " " + runtime.runtime_version();
  {
    const MutexLock lock(mutex_);
    runtime_ = name;
  }
  options_.on_connect();
  SetStatus(absl::OkStatus());
  spdlog::info("connected to {} through NRI", name);
  malloc_trim(0);  // The list of containers can take many times the daemon's usual memory.
}

void Plugin::SetStatus(const absl::Status& status) {
  const MutexLock lock(mutex_);
  status_ = status;
  status_changed_.Notify();
}

}  // namespace dra_cpu::nri
