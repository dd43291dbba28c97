// What a grant should be next to. docs/alignment.md describes the order.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "driver/api/client.h"
#include "driver/config/paths.h"
#include "driver/model/pod.h"
#include "driver/prepare/device_locations.h"
#include "driver/runtime/pod_resources.h"

namespace dra_cpu::prepare {

// The CPUs next to what one container has, apart from the claim that is being granted.
struct Hints {
  Neighbourhoods devices;  // From device plugins, and from its other claims.
  CpuSet memory;           // That the kubelet's memory manager gave it.
  CpuSet huge_pages;       // Of the NUMA nodes that have as many free as it asks for.
};

struct PodHints {
  std::map<std::string, Hints> containers;  // By name.
  bool complete = true;                     // False if the kubelet has not told of the pod.
};

// Has a request go by the first kind of hint that any of its containers has.
void Prefer(const std::vector<Hints>& containers, allocator::Request& request);

// Finds hints. Safe to share between threads.
class Aligner {
 public:
  // `patience` is for each question to the kubelet.
  Aligner(api::Client& client, std::string node_name, const Paths& paths,
          std::chrono::milliseconds patience)
      : client_(client),
        node_name_(std::move(node_name)),
        host_root_(paths.host_root),
        kubelet_(paths.kubelet_pod_resources(), patience) {}

  // Fails only if the API server does.
  absl::StatusOr<Neighbourhoods> Locate(const std::vector<ForeignDevice>& devices,
                                        const Machine& machine) const;

  // What cannot be read gives no hint. `pod` is null if its spec is not known. The claim called
  // `except` is left out.
  PodHints HintsOf(const model::ObjectRef& ref, const model::Pod* pod, const Machine& machine,
                   const std::string& except = "") const;

 private:
  void AskKubelet(const model::ObjectRef& pod, const Machine& machine, PodHints& hints) const;
  Neighbourhoods LocateClaim(const model::ObjectRef& claim, const Machine& machine) const;
  CpuSet NearFreePages(const model::PodContainer& container, const Machine& machine) const;

  api::Client& client_;
  const std::string node_name_;
  const std::filesystem::path host_root_;
  const runtime::PodResources kubelet_;
};

}  // namespace dra_cpu::prepare
