#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "driver/base/disk.h"
#include "driver/config/paths.h"
#include "driver/enforce/cgroups.h"
#include "driver/enforce/enforcer.h"
#include "driver/enforce/spare_folders.h"

namespace dra_cpu::enforce {

// Keeps the folders that holders see as /run/dra-cpu. A container takes a spare one. Once it runs
// the folder is renamed after it, which its mount does not notice.
class LiveFiles : public Enforcer {
 public:
  LiveFiles(Disk& disk, const Paths& paths, const Cgroups& cgroups, const Clock& clock);

  std::string_view task() const override { return "writing the files under /run/dra-cpu"; }
  Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) override;
  absl::Status Undo(const pinning::NodePlan& idle) override;

  SpareFolders& spares() { return spares_; }

  // Directly inside Paths::live_files_dir(), whatever the id holds.
  std::filesystem::path FolderOf(std::string_view container_id) const;

 private:
  // What a container's folder is known to hold.
  struct Written {
    pinning::Split split;
    bool running = false;

    friend bool operator==(const Written&, const Written&) = default;
  };

  bool HasFolder(const pinning::Container& container) const;
  bool IsInEffect(const pinning::ContainerPlan& plan) const;
  absl::Status Write(const pinning::ContainerPlan& plan);
  absl::Status Sweep(const pinning::NodePlan& plan);
  absl::Status SweepFolder(const std::filesystem::path& parent, const std::set<std::string>& owned);

  Disk& disk_;
  const std::filesystem::path named_dir_;
  const Cgroups& cgroups_;
  std::map<std::string, Written> written_;                      // By container id.
  std::map<std::string, std::set<std::string>> unowned_names_;  // By parent, at the last sweep.
  SpareFolders spares_;
};

}  // namespace dra_cpu::enforce
