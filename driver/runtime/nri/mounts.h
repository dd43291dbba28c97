// What the driver mounts into a container is an extra, and must never keep it from starting.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "driver/config/paths.h"
#include "driver/plan/holdings.h"
#include "proto/nri.pb.h"

namespace dra_cpu::nri {

// Whether a folder can be mounted at `destination` without hiding a volume or failing the start.
bool HasRoomForFolder(const Container& container, std::string_view destination);

// The destinations of the mounts from `own_folder` whose mount points would have to be made in a
// read-only volume.
std::vector<std::string> ImpossibleMounts(const Container& container,
                                          const std::filesystem::path& own_folder);

// Drops the impossible mounts, and adds those that the claims left to NRI where there is room.
void AdjustClaimMounts(const Container& container, const plan::Held& held, const Paths& paths,
                       ContainerAdjustment& out);

}  // namespace dra_cpu::nri
