#include "driver/publish/probes.h"

#include "driver/base/status.h"

namespace dra_cpu::publish {
namespace {

Page PageOf(const std::string& problems) {
  return problems.empty() ? Page{.text = "ok\n"} : Page{503, problems};
}

}  // namespace

HttpServer::Pages Probes::pages() const {
  // A restart cures no outage of another party, and would leave new containers unpinned meanwhile.
  const auto liveness = [this] {
    const absl::Status hang = watchdog_.Liveness();
    return PageOf(hang.ok() ? "" : Message(hang) + "\n");
  };
  const auto readiness = [this] {
    std::string missing;
    for (const auto& [name, problem] : feed_.Current()->conditions.Unmet()) {
      absl::StrAppendFormat(&missing, "%s: %s\n", name, problem);
    }
    return instead_.Get().value_or(PageOf(missing));
  };
  return {{"/healthz", liveness},
          {"/readyz", readiness},
          {"/metrics", [this] { return Page{.text = metrics_.Scrape(*feed_.Current())}; }}};
}

}  // namespace dra_cpu::publish
