#include "driver/daemon/probes.h"

#include "driver/base/status.h"

namespace dra_cpu::daemon {
namespace {

Page PageOf(const std::string& problems) {
  return problems.empty() ? Page{.text = "ok\n"} : Page{503, problems};
}

}  // namespace

void Probes::SetWaiting(const std::string& reason) {
  const MutexLock lock(mutex_);
  daemon_ = nullptr;
  without_daemon_ = PageOf(reason + "\n");
}

void Probes::SetStandingBy() {
  const MutexLock lock(mutex_);
  without_daemon_ = {.text = "standing by\n"};
}

void Probes::SetReleased() {
  const MutexLock lock(mutex_);
  without_daemon_ = PageOf("");
}

void Probes::SetDaemon(Daemon& daemon) {
  const MutexLock lock(mutex_);
  daemon_ = &daemon;
}

HttpServer::Pages Probes::pages() const {
  return {{"/healthz", [this] { return Liveness(); }},
          {"/readyz", [this] { return Readiness(); }},
          {"/metrics", [this] { return Scrape(); }}};
}

// A restart cures no outage of another party, and would leave new containers unpinned meanwhile.
Page Probes::Liveness() const {
  const absl::Status hang = watchdog_.Liveness();
  return PageOf(hang.ok() ? "" : Message(hang) + "\n");
}

Page Probes::Readiness() const {
  const MutexLock lock(mutex_);
  if (daemon_ == nullptr) return without_daemon_;
  std::string missing;
  for (const auto& [name, problem] : daemon_->Conditions()) {
    if (!problem.empty()) absl::StrAppendFormat(&missing, "%s: %s\n", name, problem);
  }
  return PageOf(missing);
}

Page Probes::Scrape() const {
  const MutexLock lock(mutex_);
  return {.text = metrics_.Scrape(daemon_ == nullptr ? Vitals() : daemon_->vitals())};
}

}  // namespace dra_cpu::daemon
