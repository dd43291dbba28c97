#include "driver/enforce/host/mask_enforcer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::host {
namespace {

struct Record {
  CpuSet original;
  CpuSet before;
  CpuSet after;

  static Record From(const Json& entry) {
    const auto cpus = [&](const char* key) {
      return CpuSet::Parse(TextAt(entry, key)).value_or(CpuSet());
    };
    return {cpus("original"), cpus("before"), cpus("after")};
  }

  Json ToJson() const {
    return {{"original", original.ToString()},
            {"before", before.ToString()},
            {"after", after.ToString()}};
  }
};

// The kernel may drop offline CPUs from a mask by itself.
bool IsSame(const CpuSet& a, const CpuSet& b, const Wanted& wanted) {
  return (a & wanted.machine.online) == (b & wanted.machine.online);
}

// What the mask would be without us.
CpuSet OriginalOf(const Mask& mask, const Json& entries, const Wanted& wanted) {
  const auto through = [&](const std::string& key, const CpuSet& scope) -> std::optional<CpuSet> {
    if (!entries.contains(key)) return std::nullopt;
    const Record record = Record::From(entries[key]);
    if (IsSame(mask.cpus, record.before & scope, wanted) ||
        IsSame(mask.cpus, record.after & scope, wanted)) {
      return record.original;
    }
    return std::nullopt;
  };
  for (const std::string& key : {mask.key, mask.copies}) {
    if (const auto original = through(key, wanted.machine.online)) return *original;
  }
  // The kernel narrows a new interrupt's copy to its device's NUMA node.
  for (const NumaNode& node : wanted.machine.numa_nodes) {
    if (!node.cpus.Intersects(mask.cpus)) continue;
    if (const auto original = through(mask.copies, node.cpus)) return *original & node.cpus;
  }
  return mask.cpus;
}

// If nothing is left, the shared CPUs stand in, and best those of the same NUMA nodes.
CpuSet WithoutQuiet(const CpuSet& original, const Wanted& wanted) {
  CpuSet rest = original - wanted.quiet;
  if (rest == original || rest.Intersects(wanted.machine.online)) return rest;
  CpuSet near;
  for (const NumaNode& node : wanted.machine.numa_nodes) {
    if (node.cpus.Intersects(original)) near |= node.cpus & wanted.pool;
  }
  return near.empty() ? wanted.pool : near;
}

}  // namespace

model::Findings MaskEnforcer::Apply(const Wanted& wanted) {
  model::Findings findings;
  const absl::StatusOr<std::vector<Mask>> masks = List(wanted, findings);
  const absl::Status status = masks.ok() ? Steer(*masks, wanted) : masks.status();
  if (status.ok()) return findings;
  const std::string effect = wanted.quiet.empty()
                                 ? "did not get their CPUs back"
                                 : "may still use quiet CPUs " + wanted.quiet.ToString();
  findings.push_back(wanted.NotTuned(
      wanted.quiet, absl::StrFormat("%s %s: %s", subject(), effect, status.message())));
  return findings;
}

absl::Status MaskEnforcer::Steer(const std::vector<Mask>& masks, const Wanted& wanted) {
  Json entries = Json::object();
  std::vector<std::pair<std::string, Record>> writes;
  for (const Mask& mask : masks) {
    const Record last = Record::From(At(journal().entries(), mask.key));
    Record record{.original = OriginalOf(mask, journal().entries(), wanted), .before = mask.cpus};
    record.after = WithoutQuiet(record.original, wanted);
    const bool unchanged = record.original == last.original && record.after == last.after;
    if (unchanged && IsSame(mask.cpus, record.after, wanted)) record.before = last.before;
    // Set() may take several steps, so an undo that was interrupted is repeated.
    const bool undoing = wanted.quiet.empty() && record.before != record.after;
    if (undoing || !IsSame(mask.cpus, record.after, wanted)) writes.emplace_back(mask.key, record);
    entries[mask.key] = record.ToJson();
  }

  // Giving the original back needs no record, so a full disk cannot prevent it.
  const absl::Status stored = journal().Store(entries);
  absl::Status status = wanted.quiet.empty() ? absl::OkStatus() : stored;
  for (const auto& [key, record] : writes) {
    if (!stored.ok() && record.after != record.original) continue;
    const absl::Status set = Set(key, record.after);
    if (!absl::IsNotFound(set)) status.Update(set);
  }
  if (status.ok() && wanted.quiet.empty()) return journal().Store(Json::object());
  return status;
}

}  // namespace dra_cpu::host
