// Between NRI's messages and the driver's records.
#pragma once

#include <span>

#include "driver/plan/node_plan.h"
#include "proto/nri.pb.h"

namespace dra_cpu::nri {

// Leaves what only ReadPod() can know.
plan::Container ReadContainer(const Container& message);
void ReadPod(const PodSandbox& message, plan::Container& container);

// `resources` with the fields that `changes` sets.
plan::Resources Overlay(plan::Resources resources, const LinuxResources& changes);

// Writes as many of `updates` as one reply can carry, and returns those.
std::span<const plan::Update> WriteUpdates(
    std::span<const plan::Update> updates,
    google::protobuf::RepeatedPtrField<ContainerUpdate>& out);

// Gives a container that is being created what `plan` has for it.
void WriteAdjustment(const plan::ContainerPlan& plan, const Container& container,
                     ContainerAdjustment& out);

}  // namespace dra_cpu::nri
