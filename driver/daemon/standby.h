#pragma once

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/daemon/daemon.h"

namespace dra_cpu::daemon {

// Whether this daemon could take the node over from the one that holds the lock, as far as that can
// be told without touching anything. In an upgrade the old one is stopped only once this is OK.
absl::Status CheckTakeover(const Settings& settings, api::Client& client);

// Takes the automatic claims out of the ledger, for a daemon that will not pin their containers.
// The caller holds the node's lock, and no daemon runs.
absl::Status EndAutoClaims(Disk& disk, const Paths& paths);

// That, and if there were any, it puts back the limits of pods that the static policy does not pin.
absl::Status HandOverToKubelet(const Settings& settings, Disk& disk, const model::Pods& pods);

}  // namespace dra_cpu::daemon
