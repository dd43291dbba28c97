#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/runtime/container_table.h"
#include "driver/runtime/live_files.h"
#include "driver/runtime/plugin.h"
#include "driver/runtime/session.h"

namespace dra_cpu::runtime {

// Turns the runtime's calls into changes to the table, and the table's decisions into replies.
// All three arguments must outlive it, and it must outlive the sessions that use its roles.
class EventHandler {
 public:
  EventHandler(const PluginOptions& options, ContainerTable& table, const LiveFiles& live_files)
      : options_(options), table_(table), live_files_(live_files) {}

  // The plugin proper.
  Role MainRole();

  // A second registration, whose Synchronize reply carries updates that no event has come for.
  Role FlushRole();

 private:
  std::vector<ResourceUpdate> Synchronize(std::vector<Container> containers,
                                          ContainerTable::Listing listing);
  std::string Handle(nri::Event event, const nri::EventRequest& request);
  std::string Create(Container container, const nri::Container& message);
  std::string ReplyWithUpdates();
  void ReadCgroup(Container& container) const;

  const PluginOptions& options_;
  ContainerTable& table_;
  const LiveFiles& live_files_;
};

}  // namespace dra_cpu::runtime
