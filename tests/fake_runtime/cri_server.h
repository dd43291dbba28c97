#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "proto/nri.pb.h"

namespace dra_cpu::testing {

// A FakeRuntime's CRI socket, from construction to destruction. It shows what NRI would show.
class CriServer {
 public:
  struct Callbacks {
    std::function<std::vector<nri::EventRequest>()> containers;  // Those that are listed.
    std::function<absl::Status(const std::string& id, const nri::LinuxCpu& changes,
                               const std::function<bool()>& cancelled)>
        update;
  };

  CriServer(const std::filesystem::path& socket, Callbacks callbacks);
  ~CriServer();

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace dra_cpu::testing
