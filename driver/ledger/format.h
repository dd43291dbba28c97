// The ledger as text. docs/internals/ledger-format.md specifies it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "driver/model/claim.h"

namespace dra_cpu::ledger {

inline constexpr size_t kMaxLedgerBytes = size_t{64} << 20;

// One line, without the newline.
std::string EncodeClaim(const model::Claim& claim);
absl::StatusOr<model::Claim> DecodeClaim(std::string_view line);

// Encodes one ledger after another, and each claim only when it has changed.
class LedgerEncoder {
 public:
  std::string Encode(const model::Ledger& ledger);

  // Carries over what a newer release has stored after the claims in `text`, a valid ledger.
  void KeepEndingOf(std::string_view text);

 private:
  std::string ending_ = "]}\n";
  std::map<std::shared_ptr<const model::Claim>, std::string> lines_;
};

// Returns DataLoss for damaged text, and FailedPrecondition for a newer version of the format.
absl::StatusOr<model::Ledger> DecodeLedger(std::string_view text);

// The same from a file, which may be read while the daemon runs. Returns NotFound if there is none.
absl::StatusOr<model::Ledger> ReadLedger(const std::filesystem::path& path);

}  // namespace dra_cpu::ledger
