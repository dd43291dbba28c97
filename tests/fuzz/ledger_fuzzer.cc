#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "driver/ledger/format.h"

// The checksum would stop almost every input, so each is also tried as one claim's entry, which is
// what CDI specs carry. Whatever is accepted must survive being stored.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace ledger = dra_cpu::ledger;
  namespace model = dra_cpu::model;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  model::Ledger claims = ledger::DecodeLedger(text).value_or(model::Ledger());
  if (const auto claim = ledger::DecodeClaim(text); claim.ok()) {
    claims[claim->ref.uid] = std::make_shared<const model::Claim>(*claim);
  }

  const auto stored = ledger::DecodeLedger(ledger::LedgerEncoder().Encode(claims));
  if (!stored.ok() || stored->size() != claims.size()) std::abort();
  for (const auto& [uid, claim] : claims) {
    if (*stored->at(uid) != *claim) std::abort();
  }
  return 0;
}
