// Containers as plain records: the little that the driver keeps of NRI's messages.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/runtime/cpu_set_ref.h"
#include "driver/state/ledger.h"
#include "topology/cpu_set.h"

namespace dra_cpu::runtime {

// A container only ever moves forward through these.
enum class Phase {
  kCreating,  // The runtime drops updates: it has not stored the container yet.
  kCreated,   // An update reaches the stored spec, and the cgroup unless the start has begun.
  kStarting,  // An update never reaches the cgroup.
  kRunning,
  kStopped,
};

// The resources that the driver manages.
struct Resources {
  CpuSetRef cpus;
  CpuSet mems;             // Empty: left alone.
  bool unlimited = false;  // Without a CFS quota. In an update, false leaves the quota alone.

  friend bool operator==(const Resources&, const Resources&) = default;
};

// What is settled when a container is created. The marks are stored in its annotations, so they
// outlive the driver.
struct Marks {
  std::optional<bool> mixed;  // Unset unless it held a claim then.
  bool narrowed_memory = false;
};

struct Pod {
  state::ObjectRef ref;
  int64_t limit_millis = 0;  // The sum of its containers' CPU limits.
};

// What the runtime says about a container.
struct Container {
  std::string id;
  std::string sandbox_id;
  std::string name;
  Pod pod;
  std::string cgroups_path;
  Phase phase = Phase::kCreated;

  // What its variables claim. Neither proves anything until it is checked against the ledger.
  std::vector<std::string> tokens;
  std::vector<std::string> named_claim_uids;

  // In thousandths of a CPU; 0 where there is none.
  int64_t request_millis = 0;
  int64_t limit_millis = 0;

  Marks marks;
  Resources stored;                   // In the runtime's spec.
  std::optional<CpuSet> cgroup_cpus;  // In the kernel, if they were read.
};

// A change to an existing container, spelled as it is sent.
struct ResourceUpdate {
  std::string container_id;
  std::string cpus;
  std::string mems;
  bool unlimited = false;
};

// A runtime closes the connection when about 1 MiB is queued, so a message stays well under that.
class UpdateBudget {
 public:
  // Returns false once the message is full.
  bool Admit(const ResourceUpdate& update) {
    bytes_ += update.container_id.size() + update.cpus.size() + update.mems.size() + kOverheadBytes;
    return bytes_ <= kLimitBytes;
  }

 private:
  static constexpr size_t kOverheadBytes = 40;
  static constexpr size_t kLimitBytes = 900'000;
  size_t bytes_ = 0;
};

}  // namespace dra_cpu::runtime
