// What a claim can ask for under `cpuConfig`. docs/claims.md describes each option.
//
// To add one, give it a field here and a row in options.cc, and act on the field. The row teaches
// the parser, the ledger and the chart.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "allocator/types.h"
#include "driver/base/json.h"

namespace dra_cpu::model {

// Whether a container also runs on shared CPUs. kAuto: if it requests more CPU than it claims.
enum class Sharing { kAuto, kAlways, kNever };

// What a grant asks of the host for its CPUs. What is unset or empty is left as it is.
struct Tuning {
  bool quiet = false;
  std::optional<int64_t> idle_latency_micros;
  std::string governor;
  std::string energy_preference;

  bool empty() const { return *this == Tuning(); }
  friend bool operator==(const Tuning&, const Tuning&) = default;
};

struct ClaimOptions {
  // These say how to choose the CPUs. A grant has them in its holding, as far as they still count.
  bool movable = true;
  bool align = true;
  std::optional<CpuSet> cpuset;
  allocator::Cores cores = allocator::Cores::kAny;
  allocator::Spread spread = allocator::Spread::kNone;
  allocator::Isolation isolation = allocator::Isolation::kAvoid;
  allocator::Cache cache = allocator::Cache::kAny;
  allocator::CoreType core_type = allocator::CoreType::kAny;

  // These say how to use the CPUs, and stay with the grant.
  Sharing sharing = Sharing::kAuto;
  bool local_memory = false;
  bool one_thread = false;  // Containers run on one thread of each core, and the others stay idle.
  bool lend = false;        // BestEffort containers may run on the CPUs too.
  std::vector<std::string> worker_threads;  // Shell patterns for the names of threads to pin.
  Tuning tuning;

  friend bool operator==(const ClaimOptions&, const ClaimOptions&) = default;
};

// Copies the options that ClaimOptions shares with the allocator's Request and Holding.
template <typename From, typename To>
void CopyPlacement(const From& from, To& to) {
  to.cores = from.cores;
  to.spread = from.spread;
  to.isolation = from.isolation;
  to.cache = from.cache;
  to.core_type = from.core_type;
}

// Those that stay with a grant. The rest get their defaults.
ClaimOptions KeptByGrant(ClaimOptions options);

// One key of `cpuConfig`.
struct Option {
  static constexpr char kAnyValue[] = "*";

  std::string key;
  std::vector<std::string> words;  // All that it takes; none if its value is free-form.
  std::string fixed_by;            // The word that keeps a claim from moving, or kAnyValue.
  bool stored = true;              // Whether the ledger has it under `key`.
  // `value` must not be blank.
  std::function<absl::Status(const Json& value, ClaimOptions& to)> read;
  // Null while it has its default.
  std::function<Json(const ClaimOptions& from)> write;
};

// Sorted by key.
const std::vector<Option>& AllOptions();

// The first option, other than `movable`, that keeps a claim from moving, as in "cores: whole".
// Empty if none does.
std::string FixedBy(const ClaimOptions& options);

// Applies the keys of a `cpuConfig`. An error names the key.
absl::Status ApplyCpuConfig(const Json& config, ClaimOptions& to);

// A value in the form in which it is compared: YAML authors write both true and "True".
std::string Spelling(const Json& value);

// What a template leaves where it has no value: null, "", [] or {}. It sets nothing.
bool IsBlank(const Json& value);

}  // namespace dra_cpu::model
