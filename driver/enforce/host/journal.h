#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "driver/base/json.h"
#include "driver/enforce/host/host.h"

namespace dra_cpu::host {

// What one enforcer needs to undo its changes, stored before it makes them. A reboot undoes them
// all, so the entries of another boot are ignored, and nothing is synced.
class Journal {
 public:
  Journal(const Host& host, std::string_view name);

  const Json& entries() const { return entries_; }  // An object.

  // Changes nothing if it fails. With no entries, there is no file.
  absl::Status Store(Json entries);

 private:
  Disk& disk_;
  const std::filesystem::path file_;
  const std::string boot_id_;
  Json entries_ = Json::object();
};

}  // namespace dra_cpu::host
