#include "driver/runtime/nri/mounts.h"

#include <algorithm>
#include <map>

#include "driver/ledger/claim_files.h"

namespace dra_cpu::nri {
namespace {

std::vector<model::Volume> VolumesOf(const Container& container) {
  const auto forbids_writes = [](const std::string& option) {
    return option == "ro" || option == "rro";
  };
  std::vector<model::Volume> volumes;
  for (const Mount& mount : container.mounts()) {
    volumes.push_back({mount.destination(), std::ranges::any_of(mount.options(), forbids_writes)});
  }
  return volumes;
}

}  // namespace

bool HasRoomForFolder(const Container& container, std::string_view destination) {
  return !IsInReadOnlyVolume(VolumesOf(container), destination) &&
         std::ranges::none_of(container.mounts(), [&](const Mount& mount) {
           return model::IsWithin(mount.destination(), destination);
         });
}

std::vector<std::string> ImpossibleMounts(const Container& container,
                                          const std::filesystem::path& own_folder) {
  const std::string prefix = own_folder / "";
  const std::vector<model::Volume> volumes = VolumesOf(container);
  std::vector<std::string> destinations;
  for (const Mount& mount : container.mounts()) {
    if (mount.source().starts_with(prefix) && IsInReadOnlyVolume(volumes, mount.destination())) {
      destinations.push_back(mount.destination());
    }
  }
  return destinations;
}

void AdjustClaimMounts(const Container& container, const plan::Held& held, const Paths& paths,
                       ContainerAdjustment& out) {
  if (held.empty()) return;
  // containerd 1.7 ignores this. It is for pods that were not known when the claim was prepared.
  for (const std::string& destination : ImpossibleMounts(container, paths.plugin_dir())) {
    out.add_mounts()->set_destination("-" + destination);
  }
  std::map<std::string, std::string> source_by_destination;
  for (const auto& [claim, grant] : held) {
    if (!claim->mounts_left_to_nri && !claim->automatic()) continue;
    for (const cdi::Mount& mount : ledger::MountsOf(paths, *claim, *grant)) {
      source_by_destination[mount.container_path] = mount.host_path;
    }
  }
  const std::vector<model::Volume> volumes = VolumesOf(container);
  for (const auto& [destination, source] : source_by_destination) {
    if (IsInReadOnlyVolume(volumes, destination)) continue;
    Mount& mount = *out.add_mounts();
    mount.set_destination(destination);
    mount.set_type("bind");
    mount.set_source(source);
    for (const char* option : {"bind", "ro", "nosuid", "nodev"}) mount.add_options(option);
  }
}

}  // namespace dra_cpu::nri
