#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "driver/state/ledger_format.h"

// The checksum would stop almost every input, so each is also tried as one claim's entry, which is
// what CDI specs carry. Whatever is accepted must survive being stored.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace state = dra_cpu::state;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  state::Ledger ledger = state::DecodeLedger(text).value_or(state::Ledger());
  if (const auto claim = state::DecodeClaim(text); claim.ok()) {
    ledger[claim->ref.uid] = std::make_shared<const state::Claim>(*claim);
  }

  const auto stored = state::DecodeLedger(state::LedgerEncoder().Encode(ledger));
  if (!stored.ok() || stored->size() != ledger.size()) std::abort();
  for (const auto& [uid, claim] : ledger) {
    if (*stored->at(uid) != *claim) std::abort();
  }
  return 0;
}
