#include "driver/claims/pod_event.h"

#include <spdlog/fmt/chrono.h>

#include <ctime>

#include "driver/base/names.h"

namespace dra_cpu::claims {

absl::Status PostEvent(api::Client& client, std::string_view node_name, const PodEvent& event) {
  const std::string now = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  Json body = {{"apiVersion", "v1"},
               {"kind", "Event"},
               {"metadata", {{"generateName", "dra-cpu-"}}},
               {"involvedObject",
                {{"apiVersion", "v1"},
                 {"kind", "Pod"},
                 {"namespace", event.pod.name_space},
                 {"name", event.pod.name},
                 {"uid", event.pod.uid}}},
               {"type", event.severity == Severity::kNormal ? "Normal" : "Warning"},
               {"reason", event.reason},
               {"message", event.message},
               {"source", {{"component", kDriverName}, {"host", node_name}}},
               {"firstTimestamp", now},
               {"lastTimestamp", now},
               {"count", 1}};
  const std::string path = "/api/v1/namespaces/" + api::Escape(event.pod.name_space) + "/events";
  return client.Send({api::Method::kPost, path, std::move(body)}).status();
}

}  // namespace dra_cpu::claims
