#pragma once

#include <filesystem>

#include "driver/base/disk.h"
#include "driver/config/paths.h"
#include "driver/enforce/enforcer.h"
#include "driver/state/keeper.h"

namespace dra_cpu::enforce {

// Keeps what the runtime needs to create a holder: the CDI specs, the metadata files and the
// launcher. It has nothing to undo, since a holder could not restart without them.
class ClaimFiles : public Enforcer {
 public:
  // `launcher` is the dra-cpu-exec in the daemon's image.
  ClaimFiles(state::Keeper& keeper, Disk& disk, const Paths& paths, std::filesystem::path launcher)
      : keeper_(keeper), disk_(disk), source_(std::move(launcher)), target_(paths.launcher()) {}

  std::string_view task() const override { return "restoring the claims' files"; }
  Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) override;

  // Copies the launcher to the host, since containers can only mount what is there.
  absl::Status InstallLauncher();

 private:
  state::Keeper& keeper_;
  Disk& disk_;
  const std::filesystem::path source_;
  const std::filesystem::path target_;
};

}  // namespace dra_cpu::enforce
