#pragma once

#include <filesystem>

#include "driver/base/disk.h"
#include "driver/config/paths.h"
#include "driver/enforce/enforcer.h"
#include "driver/ledger/writer.h"

namespace dra_cpu::enforce {

// Keeps what the runtime needs to create a holder: the CDI specs, the metadata files and the
// launcher. It has nothing to undo, since a holder could not restart without them.
class ClaimFiles : public Enforcer {
 public:
  // `launcher` is the dra-cpu-exec in the daemon's image.
  ClaimFiles(ledger::Writer& writer, Disk& disk, const Paths& paths, std::filesystem::path launcher)
      : writer_(writer), disk_(disk), source_(std::move(launcher)), target_(paths.launcher()) {}

  std::string_view task() const override { return "restoring the claims' files"; }
  model::Outcome Reconcile(const plan::NodePlan& plan, Trigger trigger) override;

  // Copies the launcher to the host, since containers can only mount what is there.
  absl::Status InstallLauncher();

 private:
  ledger::Writer& writer_;
  Disk& disk_;
  const std::filesystem::path source_;
  const std::filesystem::path target_;
};

}  // namespace dra_cpu::enforce
