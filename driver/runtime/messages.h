// Between NRI's messages and the driver's records.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "driver/runtime/container.h"
#include "proto/nri.pb.h"

namespace dra_cpu::runtime {

// Leaves `pod` empty.
Container ReadContainer(const nri::Container& message, CpulistCache& cpulists);
Pod ReadPod(const nri::PodSandbox& message);

// `resources` with the fields that `changes` sets.
Resources Overlay(Resources resources, const nri::LinuxResources& changes, CpulistCache& cpulists);

void WriteUpdates(const std::vector<ResourceUpdate>& updates,
                  google::protobuf::RepeatedPtrField<nri::ContainerUpdate>& out);

// What a container that is being created gets.
struct Adjustment {
  Resources resources;
  Marks marks;
  std::map<std::string, std::string> variables;
  std::filesystem::path live_folder;  // Empty for none.
};

void WriteAdjustment(const Adjustment& adjustment, const nri::Container& container,
                     nri::ContainerAdjustment& out);

}  // namespace dra_cpu::runtime
