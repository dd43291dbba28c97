#include "driver/daemon/probes.h"

#include "absl/strings/str_format.h"

namespace dra_cpu::daemon {

void Probes::SetWaiting(std::string reason) {
  const std::lock_guard lock(mutex_);
  daemon_ = nullptr;
  waiting_ = std::move(reason);
}

void Probes::SetDaemon(const Daemon& daemon) {
  const std::lock_guard lock(mutex_);
  daemon_ = &daemon;
}

HttpServer::Pages Probes::pages() const {
  // A restart cures no outage of another party, and would leave new containers unpinned meanwhile.
  return {{"/healthz", [] { return Page{.text = "ok\n"}; }},
          {"/readyz", [this] { return Readiness(); }},
          {"/metrics", [this] { return Scrape(); }}};
}

Page Probes::Readiness() const {
  constexpr int kUnavailable = 503;
  const std::lock_guard lock(mutex_);
  if (daemon_ == nullptr) return {kUnavailable, waiting_ + "\n"};
  std::string missing;
  for (const auto& [name, problem] : daemon_->Conditions()) {
    if (!problem.empty()) absl::StrAppendFormat(&missing, "%s: %s\n", name, problem);
  }
  return missing.empty() ? Page{.text = "ok\n"} : Page{kUnavailable, missing};
}

Page Probes::Scrape() const {
  const std::lock_guard lock(mutex_);
  return {.text = metrics_.Scrape(daemon_ == nullptr ? Vitals() : daemon_->vitals())};
}

}  // namespace dra_cpu::daemon
