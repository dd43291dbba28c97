#include "driver/prepare/alignment.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "driver/api/collection.h"
#include "driver/base/disk.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "topology/locality.h"
#include "topology/numa.h"

namespace dra_cpu::prepare {
namespace {

// "Next to every CPU" says nothing.
CpuSet UnlessAll(const CpuSet& cpus, const Machine& machine) {
  return cpus.Contains(machine.online) ? CpuSet() : cpus;
}

CpuSet NearResource(const v1::PlacedResource& resource, const Machine& machine) {
  CpuSet cpus;
  for (const v1::NumaNodeId& node : resource.topology().nodes()) {
    cpus |= CpusNearNode(machine, static_cast<int>(node.id()));
  }
  return UnlessAll(cpus, machine);
}

}  // namespace

void Prefer(const std::vector<Hints>& containers, allocator::Request& request) {
  Hints all;
  for (const Hints& one : containers) {
    for (const allocator::Neighbourhood& near : one.devices) AddDevices(near, all.devices);
    all.memory |= one.memory;
    all.huge_pages |= one.huge_pages;
  }
  for (const allocator::Neighbourhood& near : all.devices) request.preferred |= near.cpus;
  if (all.devices.size() > 1) request.divided = all.devices;
  if (request.preferred.empty()) request.preferred = all.memory;
  if (request.preferred.empty()) request.preferred = all.huge_pages;
}

absl::StatusOr<Neighbourhoods> Aligner::Locate(const std::vector<ForeignDevice>& devices,
                                               const Machine& machine) const {
  if (devices.empty()) return Neighbourhoods();
  ASSIGN_OR_RETURN(
      const api::Listing slices,
      api::List(client_, absl::StrFormat("%s/resourceslices?fieldSelector=%s", kResourceApi,
                                         api::Escape("spec.nodeName=" + node_name_))));
  return NeighbourhoodsOf(devices, slices.items, machine, host_root_);
}

PodHints Aligner::HintsOf(const model::ObjectRef& ref, const model::Pod* pod,
                          const Machine& machine, const std::string& except) const {
  PodHints hints;
  if (EligibleNodes(machine).size() < 2) return hints;
  AskKubelet(ref, machine, hints);
  if (pod == nullptr) return hints;
  std::map<std::string, Neighbourhoods> by_claim;
  for (const auto& [name, container] : pod->containers) {
    Hints& own = hints.containers[name];
    // The pages of a pod that runs are no longer free.
    if (pod->pending) own.huge_pages = NearFreePages(container, machine);
    for (const model::ClaimUse& use : container.claims) {
      if (use.claim.empty() || use.claim == except) continue;
      const auto [located, is_new] = by_claim.try_emplace(use.claim);
      if (is_new) located->second = LocateClaim({ref.name_space, use.claim}, machine);
      for (const allocator::Neighbourhood& near : located->second) AddDevices(near, own.devices);
    }
  }
  return hints;
}

void Aligner::AskKubelet(const model::ObjectRef& pod, const Machine& machine,
                         PodHints& hints) const {
  v1::GetPodResourcesRequest request;
  request.set_pod_name(pod.name);
  request.set_pod_namespace(pod.name_space);
  const absl::StatusOr<v1::GetPodResourcesResponse> answer = kubelet_.Ask(request);
  hints.complete = answer.ok();
  if (!answer.ok()) return;
  for (const v1::ContainerResources& container : answer->pod_resources().containers()) {
    Hints& own = hints.containers[container.name()];
    for (const v1::PlacedResource& device : container.devices()) {
      AddDevices({NearResource(device, machine)}, own.devices);
    }
    for (const v1::PlacedResource& memory : container.memory()) {
      own.memory |= NearResource(memory, machine);
    }
  }
}

Neighbourhoods Aligner::LocateClaim(const model::ObjectRef& claim, const Machine& machine) const {
  const absl::StatusOr<Json> object = client_.Get(api::PathOf(claim));
  if (!object.ok()) return {};
  return Locate(ForeignDevicesOf(*object), machine).value_or(Neighbourhoods());
}

CpuSet Aligner::NearFreePages(const model::PodContainer& container, const Machine& machine) const {
  if (container.huge_pages.empty()) return {};
  CpuSet cpus;
  for (const NumaNode& node : machine.numa_nodes) {
    const auto has_free = [&](const std::pair<const int64_t, int64_t>& wanted) {
      const std::filesystem::path file =
          host_root_ /
          absl::StrFormat("sys/devices/system/node/node%d/hugepages/hugepages-%dkB/free_hugepages",
                          node.id, wanted.first >> 10);
      int64_t free = 0;
      return absl::SimpleAtoi(ReadFile(file, 64).value_or(""), &free) && free >= wanted.second;
    };
    if (std::ranges::all_of(container.huge_pages, has_free)) cpus |= node.cpus;
  }
  return UnlessAll(cpus, machine);
}

}  // namespace dra_cpu::prepare
