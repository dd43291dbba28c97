#include "driver/enforce/host/journal.h"

#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::host {

Journal::Journal(const Host& host, std::string_view name)
    : disk_(host.disk),
      file_(host.paths.journal_dir() / (std::string(name) + ".json")),
      boot_id_(ReadSetting(host.own_proc / "sys/kernel/random/boot_id").value_or("")) {
  // Only a power cut can tear the file, and then it is of another boot.
  const Json stored = ParseJson(ReadFile(file_, 64 << 20).value_or("")).value_or(Json());
  if (TextAt(stored, "bootID") == boot_id_ && At(stored, "entries").is_object()) {
    entries_ = At(stored, "entries");
  }
}

absl::Status Journal::Store(Json entries) {
  if (entries == entries_) return absl::OkStatus();
  RETURN_IF_ERROR(entries.empty()
                      ? disk_.Remove(file_)
                      : disk_.Replace(file_, Dump({{"bootID", boot_id_}, {"entries", entries}})));
  entries_ = std::move(entries);
  return absl::OkStatus();
}

}  // namespace dra_cpu::host
