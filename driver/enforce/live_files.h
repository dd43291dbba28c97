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
  LiveFiles(Disk& disk, const Paths& paths, const Cgroups& cgroups);
  ~LiveFiles() override { FillTaken(); }  // Those containers start all the same.

  std::string_view task() const override { return "writing the files under /run/dra-cpu"; }
  model::Outcome Reconcile(const plan::NodePlan& plan, Trigger trigger) override;
  absl::Status Undo(const plan::NodePlan& idle);

  // Writes the first files of the folders that were just taken. Call it where Reconcile() runs, as
  // soon as one is: a pass of the loop can take longer than a container's start.
  void FillTaken();

  SpareFolders& spares() { return spares_; }

  // Directly inside Paths::live_files_dir(), whatever the id holds.
  std::filesystem::path FolderOf(std::string_view container_id) const;

 private:
  // What a container's folder is known to hold.
  struct Written {
    plan::Split split;
    bool running = false;

    friend bool operator==(const Written&, const Written&) = default;
  };

  bool HasFolder(const plan::Container& container) const;
  bool IsInEffect(const plan::ContainerPlan& plan) const;
  absl::Status Write(const plan::ContainerPlan& plan);
  absl::Status Sweep(const plan::NodePlan& plan);
  absl::Status SweepFolder(const std::filesystem::path& parent, const std::set<std::string>& owned);

  Disk& disk_;
  const std::filesystem::path named_dir_;
  const Cgroups& cgroups_;
  std::map<std::string, Written> written_;                      // By container id.
  std::map<std::string, std::set<std::string>> unowned_names_;  // By parent, at the last sweep.
  SpareFolders spares_;
};

}  // namespace dra_cpu::enforce
