#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/ledger/layout.h"
#include "driver/publish/slices/devices.h"

namespace dra_cpu::slices {

// Makes the server's slices of this node match a snapshot, in as few writes as it can. For use by
// one thread.
class Reconciler {
 public:
  Reconciler(api::Client& client, std::string node_name, bool node_allocatable_mapping);

  // The collection whose list and watch are to be fed in.
  std::string collection() const;
  void Listed(std::vector<Json> slices);
  void Watched(std::string_view type, const Json& slice);

  // Forgets which fields the server takes, for it may have restarted with other feature gates.
  void ServerMayHaveChanged();

  // Does nothing useful before the first Listed(). Returns FailedPrecondition, naming the fix,
  // while the server drops consumable capacity or could not take a device; calling again then
  // writes nothing.
  absl::Status Reconcile(const ledger::Snapshot& snapshot);

 private:
  // The server drops gated fields and rewrites quantities, so what it stores is not what was sent.
  // They are kept as text, which takes less memory.
  struct Echo {
    std::string sent;
    std::string stored;
  };

  absl::Status ProbeListAttributes(const ledger::Snapshot& snapshot);
  absl::Status Publish(std::vector<Json> wanted);
  absl::Status DeleteUnwanted(const std::vector<Json>& wanted);
  absl::Status Write(Json slice);
  bool IsCurrent(const Json& slice) const;
  absl::Status CheckWhatWasKept();
  void NoteOnce(const std::string& note);

  api::Client& client_;
  const std::string node_name_;
  const bool node_allocatable_mapping_;

  std::map<std::string, Json> stored_;    // By name.
  std::map<std::string, Echo> echoes_;    // Of specs, by name.
  std::deque<std::string> own_versions_;  // The resourceVersions of our latest writes.
  std::string node_uid_;                  // Empty when it has to be read again.
  std::optional<bool> list_attributes_;
  int64_t generation_ = 1;
  std::set<std::string> noted_;
};

}  // namespace dra_cpu::slices
