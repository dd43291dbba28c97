#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "driver/config/config.h"
#include "driver/config/paths.h"
#include "driver/runtime/report.h"
#include "driver/state/layout.h"

namespace dra_cpu::runtime {

// Called on the plugin's threads while the runtime waits, so none may block. Any may be unset.
struct Hooks {
  std::function<void(const state::ObjectRef& pod, std::string_view reason, std::string message)>
      warn_pod;
  std::function<void(std::string_view method, std::chrono::duration<double> took)> handled;
};

struct PluginOptions {
  Paths paths;
  MixedSharedSet mixed_shared_set = MixedSharedSet::kAuto;
  Hooks hooks;
};

// Keeps every container on its wanted cpuset through NRI, from construction to destruction. It
// connects, reconnects and repairs by itself. All methods are safe from any thread.
class Plugin {
 public:
  Plugin(PluginOptions options, std::shared_ptr<const state::Snapshot> snapshot);
  ~Plugin();

  // Every reply from now on reflects `snapshot`, and if no event comes to carry the difference it
  // is flushed. Waits for neither the runtime nor the disk.
  void Update(std::shared_ptr<const state::Snapshot> snapshot);

  bool connected() const;

  // Returns Unavailable, naming the socket and the fix, if it is not synchronized in time.
  absl::Status AwaitConnection(std::chrono::milliseconds timeout);

  Report Describe() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace dra_cpu::runtime
